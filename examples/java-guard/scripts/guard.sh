#!/bin/sh
# Refuses a change whose new lines switch a JUnit test off. The change is JSON on stdin.
grep -Eq '"new_string":"([^"\\]|\\.)*@( |\\[nrt])*([[:alnum:]_]+( |\\[nrt])*\.( |\\[nrt])*)*(Disabled|Ignore)'
case $? in
  0) echo "Do not switch a test off. Fix the code that it checks." >&2; exit 2 ;;
  1) exit 0 ;;
  *) exit 1 ;;
esac
