//! The kinds of declaration that outlines keep, and the code that they leave out.

/// What a row shows, a file's name, its text, and its outline with each line's number in front.
pub(super) const ROWS: &[(&str, &str, &str, &str)] = &[
    (
        "Python's constants, fields, decorators and imports",
        "a.py",
        r#"from a import (
    b,  # why
    c,
)
LIMIT = 3
TABLE = {
    "a": 1,
}
key = lambda x: x.secret
@dataclass(frozen=True)
class P:
    """Doc."""
    x: int
    y: str = "a"
    @property
    def f(
        self,  # me
        n=(1, 2),
    ) -> int:
        # note
        z = 1
def g(): return 1
if TYPE_CHECKING:
    import d
if __name__ == "__main__":
    args = parse()
"#,
        r#"1 from a import (b, c)
5 LIMIT = 3
6 TABLE = {…}
9 key = lambda x: …
10 @dataclass(frozen=True)
11 class P:
13   x: int
14   y: str = "a"
15   @property
16   def f(self, n=(1, 2)) -> int:
22 def g():
24 import d
"#,
    ),
    (
        "a byte order mark and CRLF",
        "a.py",
        "\u{feff}import os\r\nclass A:\r\n    def f(self,\r\n          x):\r\n        pass\r\n",
        "1 import os
2 class A:
3   def f(self, x):
",
    ),
    (
        "broken Python",
        "a.py",
        "import os
def f(a:
    x = 1
    return x
class B:
    def g(self):
        y = (1
def h():
    pass
",
        "1 import os
2 def f(a:
5 class B:
6   def g(self):
8 def h():
",
    ),
    (
        "Rust's one-line items, values and macros",
        "a.rs",
        "use a::{
    b,
    c,
};
#[derive(Debug)]
struct P { x: u8 }
const T: &[u8] = &[
    1,
];
static L: Lazy<u8> = Lazy::new(|| { work() });
impl P { fn f() { work() } fn g() {} }
trait T {
    type Item;
}
macro_rules! m {
    () => { work() };
}
thread_local! {
    static A: u8 = 1;
}
",
        "1 use a::{ b, c };
5 #[derive(Debug)]
6 struct P { x: u8 }
7 const T: &[u8] = &[…];
10 static L: Lazy<u8> = Lazy::new(|| {…});
11 impl P { fn f() {…} fn g() {…} }
12 trait T
13   type Item;
15 macro_rules! m
18 thread_local! {…}
",
    ),
    (
        "broken Rust",
        "a.rs",
        "fn f() {
    let x = (1;
    if x {
}
pub fn g(a: u8) {
    work();
}
struct S;
",
        "1 fn f()
5 pub fn g(a: u8)
8 struct S;
",
    ),
    (
        "arrow functions and CommonJS",
        "a.js",
        "const {
  a,
} = require('a');
require('b');
const f = (x) => x.secret;
export const g = async (
  y = {},
) => {
  const z = 1;
};
function h() { return 1; }
A.prototype.run = function (n) {
  work();
};
module.exports = {
  f,
  size: 3,
  stop() { work(); },
  go: () => work(),
};
for (let i = 0; i < 3; i++) { const j = i; }
if (a) { const k = 1; }
",
        "1 const { a } = require('a');
4 require('b');
5 const f = (x) => …;
6 export const g = async (y = {}) => {…};
11 function h()
12 A.prototype.run = function (n) {…};
15 module.exports = {…};
16   f
17   size: 3
18   stop()
19   go: () => …
",
    ),
    (
        "a module in a function, and tests",
        "a.js",
        "(function ($) {
  function f() {
    var x;
  }
})(jQuery);
describe('f', () => {
  it('works', () => {
    const y = 1;
  });
});
",
        "2 function f()
6 describe('f', () => {…});
7   it('works', () => {…});
",
    ),
    (
        "broken JavaScript",
        "a.js",
        "function f( {
  const x = 1;
}
function g(a) {
  const y = 2;
}
",
        "1 function f(
4 function g(a)
",
    ),
    (
        "TypeScript's enums, aliases and decorators",
        "a.ts",
        "import {
  A,
} from './a';
export enum E {
  A,
  B = 2,
}
export type U =
  | 'a'
  | 'b';
type O = {
  n: number;
};
@Component({
  selector: 'a',
})
export class C<T> extends D {
  @Input() name = 'x';
  on = (e: Event): void => { work(); };
  constructor(private a: A) { work(); }
}
export const M = memo((p: P) => {
  work();
});
declare module 'm' {
  function f(): void;
}
",
        "1 import { A } from './a';
4 export enum E
5   A
6   B = 2
8 export type U = | 'a' | 'b';
11 type O = {…};
12   n: number
14 @Component(…) export class C<T> extends D
18   @Input() name = 'x'
19   on = (e: Event): void => {…}
20   constructor(private a: A)
22 export const M = memo((p: P) => {…});
25 declare module 'm'
26   function f(): void;
",
    ),
    (
        "Go's groups and function literals",
        "a.go",
        r#"package a
import (
	"io"
)
var (
	f = func(x int) error {
		var y int
	}
	m = map[string]int{
		"a": 1,
	}
)
const (
	A = iota // first
	B
)
var g = func() { work() }
const N = max(
	1,
)
type I interface {
	io.Reader
	F() error
}
func h() int { return 1 }
"#,
        r#"1 package a
2 import (…)
3   "io"
5 var (…)
6   f = func(x int) error {…}
9   m = map[string]int{…}
13 const (…)
14   A = iota
15   B
17 var g = func() {…}
18 const N = max(…)
21 type I interface
22   io.Reader
23   F() error
25 func h() int
"#,
    ),
    (
        "Java's annotations, initializers and lambdas",
        "A.java",
        "@Entity
class A {
  static { int x = 1; }
  Runnable r = () -> work();
  Object o = new Object() {
    int hidden;
  };
  @Override
  public int f() { return 1; }
  enum E { X, Y }
}
",
        "1 @Entity class A
4   Runnable r = () -> …;
5   Object o = new Object() {…};
8   @Override public int f()
10   enum E { X, Y }
",
    ),
    (
        "C's macros, typedefs and tables",
        "a.c",
        r#"#define N 3
#define MAX(a, b) \
  ((a) > (b) ? (a) : (b))
typedef struct {
  int n; /* count */
} s_t;
static const int t[] = {
  1,
};
static int
f(void) { return 1; }
"#,
        "1 #define N 3
2 #define MAX(a, b)
4 typedef struct {…} s_t;
5   int n;
7 static const int t[] = {…};
10 static int f(void)
",
    ),
    (
        "C's bodies, which are emptied only where that is safe",
        "a.c",
        "int f(void)
{
  each(x) {
    work();
  }
out:
  return 1;
}
struct __attribute__((packed))
{
  int n;
}
s;
int g(void) {
  if (a) {
}
  int x;
}
int h(void);
",
        "1 int f(void)
9 struct __attribute__((packed)) {…} s;
11   int n;
14 int g(void)
19 int h(void);
",
    ),
    (
        "broken C",
        "a.c",
        "int f(void) {
#if A
  if (a) {
#else
  if (b) {
#endif
    int x;
  }
}
int g(void) {
  int y;
}
",
        "1 int f(void)
10 int g(void)
",
    ),
    #[cfg(feature = "cpp")]
    (
        "C++'s templates and constructors",
        "a.cpp",
        r#"template <typename T,
          int N = 3>
class A : public B<T> {
public:
  A() : n(work()) {}
  template <class U>
  U get() const { return work(); }
  using V = T;
};
auto f = [](int x) { return work(); };
extern "C" {
int g(int);
}
"#,
        "1 template <typename T, int N = 3> class A : public B<T>
4   public
5   A()
6   template <class U> U get() const
8   using V = T;
10 auto f = [](int x) {…};
12 int g(int);
",
    ),
    #[cfg(feature = "cpp")]
    (
        "a macro before a class's name",
        "a.cpp",
        "class API A : public B {
public:
  void f(int x);
  int g() { return work(); }
};
",
        "1 class API A : public B
3   void f(int x);
4   int g()
",
    ),
    #[cfg(feature = "c-sharp")]
    (
        "C#'s expression bodies and accessors",
        "a.cs",
        "namespace N;
class A {
  public int N => work();
  public int F(int x) => work();
  public int P {
    get { return work(); }
    set => work();
  }
  [Obsolete]
  A() : base(work()) { }
  public event Action E;
  public int this[int i] => work();
}
",
        "1 namespace N
2   class A
3     public int N
4     public int F(int x)
5     public int P { get {…} set => …; }
9     [Obsolete] A()
11     public event Action E;
12     public int this[int i]
",
    ),
    #[cfg(feature = "ruby")]
    (
        "Ruby's constants and declaring calls",
        "a.rb",
        r#"module M
  LIMIT = 3
  NAMES = [
    :a,
  ].freeze
  class A
    include Comparable
    scope :open, -> { work }
    def f() = work
    def g; work; end
    private
    def h(a,
          b)
      work
    end
  end
end
x = 1
puts x
RSpec.describe A do
  it "works" do
    work
  end
end
"#,
        r#"1 module M
2   LIMIT = 3
3   NAMES = […].freeze
6   class A
7     include Comparable
8     scope :open, -> { … }
9     def f() = …
10     def g
11     private
12     def h(a, b)
20 RSpec.describe A do
21   it "works" do
"#,
    ),
    (
        "a script's variables",
        "a.sh",
        ". ./lib.sh
NAME=a
export PATH=/bin
f() { work; }
for i in 1 2; do
  n=$i
done
",
        "1 . ./lib.sh
2 NAME=a
3 export PATH=/bin
4 f()
",
    ),
    (
        "JSON's levels, lists and long values",
        "a.json",
        r#"{
  "name": "a",
  "long": "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
  "a": {
    "b": {
      "c": {
        "d": 1
      }
    }
  },
  "items": [
    {
      "id": 1
    },
    {
      "id": 2
    }
  ]
}
"#,
        r#"2 "name": "a"
3 "long": …
4 "a":
5   "b":
6     "c":
11 "items": [2 items]
13   "id": 1
"#,
    ),
    (
        "one value a line",
        "a.jsonl",
        r#"{"a": 1}
{"a": 2}
{"a": 3}
"#,
        r#"1 {"a": 1}
2 … 2 more
"#,
    ),
    (
        "JSON5",
        "a.json5",
        "{
  // note: no
  a: {
    b: 'x',
  },
}
",
        "3 a:
4   b:
",
    ),
    (
        "YAML's documents, lists and blocks",
        "a.yaml",
        "# note
on: [push]
jobs: &j
  test:
    run: |
      work
steps:
  - name: a
    uses: b
  - name: c
---
kind: B
",
        "2 on: [push]
3 jobs:
4   test:
5     run: …
7 steps: [2 items]
8   name: a
9   uses: b
12 kind: B
",
    ),
    (
        "a YAML template",
        "a.yaml",
        "kind: A
{{- if .Values.on }}
spec:
  size: {{ .Values.size }}
{{- end }}
",
        "1 kind:
3 spec:
4   size:
",
    ),
    (
        "TOML's tables",
        "a.toml",
        r#"top = 1
[package]
name = "a" # note
files = [
  "a",
]
[[bin]]
name = "x"
[[bin]]
name = "y"
"#,
        r#"1 top = 1
2 [package]
3   name = "a"
4   files = [1 item]
7 [[bin]] [2 items]
8   name = "x"
"#,
    ),
];
