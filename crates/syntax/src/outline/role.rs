//! What a node is to an outline.

use std::cell::RefCell;

use super::kinds::Kinds;
use crate::Node;

/// Kinds, in any grammar, whose insides count as a value.
const VALUES: &str = "annotation arguments attribute_list decorator";

/// Which of the lists in [`Kinds`] have a node's kind; for `is_value`, whether [`VALUES`] has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Role {
    pub(super) is_shown: bool,
    pub(super) is_variable: bool,
    pub(super) is_function: bool,
    pub(super) is_code: bool,
    pub(super) is_leaf: bool,
    pub(super) is_list: bool,
    pub(super) is_value: bool,
    pub(super) is_asked: bool,
}

impl Role {
    pub(super) fn shown_if(self, is_shown: bool) -> Self {
        Self { is_shown, ..self }
    }

    pub(super) fn entered_if(self, is_entered: bool) -> Self {
        Self { is_leaf: !is_entered, ..self }
    }
}

/// The roles of one grammar's kinds, by their numbers. Each is looked up by name once.
pub(super) struct Roles {
    kinds: &'static Kinds,
    known: RefCell<Vec<Option<Role>>>,
}

impl Roles {
    pub(super) fn new(kinds: &'static Kinds) -> Self {
        Self { kinds, known: RefCell::default() }
    }

    pub(super) fn of(&self, node: Node<'_>) -> Role {
        if !node.node.is_named() || node.node.is_error() {
            return Role::default();
        }
        let (number, mut known) = (usize::from(node.node.kind_id()), self.known.borrow_mut());
        if known.len() <= number {
            known.resize(number + 1, None);
        }
        let role = *known[number].get_or_insert_with(|| self.of_kind(node.kind()));
        if role.is_asked { (self.kinds.ask)(node, role) } else { role }
    }

    fn of_kind(&self, kind: &str) -> Role {
        let is_in = |list: &str| list.contains(kind) && list.split(' ').any(|one| one == kind);
        let Kinds { shown, variables, functions, code, leaves, lists, asked, .. } = self.kinds;
        let (is_variable, is_function, is_code) = (is_in(variables), is_in(functions), is_in(code));
        Role {
            is_shown: is_variable || is_in(shown),
            is_variable,
            is_function,
            is_code,
            is_leaf: is_function || is_code || is_in(leaves),
            is_list: is_in(lists),
            is_value: is_in(VALUES),
            is_asked: is_in(asked),
        }
    }
}
