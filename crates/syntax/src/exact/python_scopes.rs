//! The errors that Python's compiler finds after parsing, such as `return` outside a function.

use std::cell::OnceCell;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, PythonVersion, Stmt};
use ruff_python_parser::semantic_errors::{
    LazyImportContext, SemanticSyntaxChecker, SemanticSyntaxContext, SemanticSyntaxError,
    SemanticSyntaxErrorKind as Kind,
};
use ruff_text_size::TextRange;

use crate::SyntaxError;

pub(super) fn check(source: &str, module: &[Stmt]) -> Option<SyntaxError> {
    let context = Context { source, scope: Scope::Module, in_loop: false, error: OnceCell::new() };
    let mut walk = Walk { checker: SemanticSyntaxChecker::new(), context };
    walk.visit_body(module);
    let error = walk.context.error.take()?;
    Some(SyntaxError::at(source, error.range.start().to_usize(), error))
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Module,
    Class,
    Function,
    /// An `async def`, a lambda or a generator expression.
    MayAwait,
}

struct Context<'s> {
    source: &'s str,
    scope: Scope,
    in_loop: bool,
    error: OnceCell<SemanticSyntaxError>,
}

struct Walk<'s> {
    checker: SemanticSyntaxChecker,
    context: Context<'s>,
}

impl Walk<'_> {
    fn within(&mut self, scope: Scope, in_loop: bool, visit: impl FnOnce(&mut Self)) {
        let outer = (self.context.scope, self.context.in_loop);
        (self.context.scope, self.context.in_loop) = (scope, in_loop);
        visit(self);
        (self.context.scope, self.context.in_loop) = outer;
    }

    fn visit_loop(&mut self, head: &Expr, body: &[Stmt], otherwise: &[Stmt]) {
        self.visit_expr(head);
        self.within(self.context.scope, true, |walk| walk.visit_body(body));
        self.visit_body(otherwise);
    }
}

impl Visitor<'_> for Walk<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        self.checker.visit_stmt(statement, &self.context);
        match statement {
            Stmt::FunctionDef(function) => {
                function.decorator_list.iter().for_each(|each| self.visit_decorator(each));
                let scope = if function.is_async { Scope::MayAwait } else { Scope::Function };
                self.within(scope, false, |walk| walk.visit_body(&function.body));
            }
            Stmt::ClassDef(class) => {
                self.within(Scope::Class, false, |walk| walk.visit_body(&class.body));
            }
            Stmt::For(each) => self.visit_loop(&each.iter, &each.body, &each.orelse),
            Stmt::While(each) => self.visit_loop(&each.test, &each.body, &each.orelse),
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        let is_scope = matches!(expression, Expr::Lambda(_) | Expr::Generator(_));
        let scope = if is_scope { Scope::MayAwait } else { self.context.scope };
        self.within(scope, false, |walk| {
            walk.checker.visit_expr(expression, &walk.context);
            visitor::walk_expr(walk, expression);
        });
    }
}

/// Names are not tracked. Each answer that would need them is the one that finds no fault.
impl SemanticSyntaxContext for Context<'_> {
    /// Keeps the kinds that every version of Python refuses.
    fn report_semantic_error(&self, error: SemanticSyntaxError) {
        if matches!(
            error.kind,
            Kind::ReturnOutsideFunction
                | Kind::YieldOutsideFunction(_)
                | Kind::AwaitOutsideAsyncFunction(_)
                | Kind::BreakOutsideLoop
                | Kind::ContinueOutsideLoop
                | Kind::DuplicateParameter(_)
                | Kind::DuplicateKeywordArgument(_)
                | Kind::LateFutureImport
                | Kind::NonlocalDeclarationAtModuleLevel
                | Kind::NonModuleImportStar(_)
                | Kind::IrrefutableCasePattern(_)
                | Kind::SingleStarredAssignment
                | Kind::MultipleStarredExpressions
        ) {
            self.error.get_or_init(|| error);
        }
    }

    /// Notebooks, and scripts that were saved from one, may `await` at the top level.
    fn in_notebook(&self) -> bool {
        true
    }

    fn in_async_context(&self) -> bool {
        self.scope == Scope::MayAwait
    }

    fn in_await_allowed_context(&self) -> bool {
        self.in_function_scope()
    }

    fn in_yield_allowed_context(&self) -> bool {
        self.in_function_scope()
    }

    fn in_module_scope(&self) -> bool {
        self.scope == Scope::Module
    }

    fn in_function_scope(&self) -> bool {
        matches!(self.scope, Scope::Function | Scope::MayAwait)
    }

    fn in_loop_context(&self) -> bool {
        self.in_loop
    }

    fn source(&self) -> &str {
        self.source
    }

    fn python_version(&self) -> PythonVersion {
        PythonVersion::latest()
    }

    fn future_annotations_or_stub(&self) -> bool {
        false
    }

    fn lazy_import_context(&self) -> Option<LazyImportContext> {
        None
    }

    fn global(&self, _: &str) -> Option<TextRange> {
        None
    }

    fn has_nonlocal_binding(&self, _: &str) -> bool {
        true
    }

    fn in_sync_comprehension(&self) -> bool {
        false
    }

    fn in_class_body_comprehension(&self) -> bool {
        false
    }

    fn in_generator_context(&self) -> bool {
        false
    }

    fn is_bound_parameter(&self, _: &str) -> bool {
        false
    }
}
