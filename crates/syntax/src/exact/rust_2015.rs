//! Rewrites what only Rust 2015 allows into what syn reads. Tokens keep their places.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

/// Renames what later became a keyword, and adds `dyn` to closure types and names to the
/// parameters of a trait's methods.
pub(super) fn modernize(tokens: TokenStream, in_trait: bool) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut output = Vec::with_capacity(tokens.len());
    let (mut awaits_body, mut awaits_parameters, mut angles) = (false, false, 0);
    for (index, token) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1);
        angles += angle(&tokens, index);
        let token = match token {
            TokenTree::Ident(word) => {
                let is_before_name = matches!(next, Some(TokenTree::Ident(_)));
                awaits_body |= word == "trait";
                if in_trait && word == "fn" && is_before_name {
                    (awaits_parameters, angles) = (true, 0);
                }
                let is_closure = ["Fn", "FnMut", "FnOnce"].iter().any(|name| word == name);
                if is_closure && let Some(start) = bare_type_start(&output) {
                    output.insert(start, Ident::new("dyn", word.span()).into());
                }
                let is_name = ["async", "await", "try"].iter().any(|name| word == name)
                    || word == "dyn" && !is_before_name && !is_one_of(next, &["'"]);
                if is_name { Ident::new("name", word.span()).into() } else { token.clone() }
            }
            TokenTree::Group(group) => {
                let delimiter = group.delimiter();
                let is_body = delimiter == Delimiter::Brace && std::mem::take(&mut awaits_body);
                let mut inner = modernize(group.stream(), is_body);
                if angles == 0 && std::mem::take(&mut awaits_parameters) {
                    inner = name_parameters(inner);
                }
                let mut rewritten = Group::new(delimiter, inner);
                rewritten.set_span(group.span());
                rewritten.into()
            }
            _ => token.clone(),
        };
        output.push(token);
    }
    output.into_iter().collect()
}

fn is_one_of(token: Option<&TokenTree>, texts: &[&str]) -> bool {
    token.is_some_and(|token| match token {
        TokenTree::Ident(word) => texts.iter().any(|text| word == text),
        TokenTree::Punct(mark) => texts.iter().any(|text| text.starts_with(mark.as_char())),
        _ => false,
    })
}

/// 1 for a token that opens generics, -1 for one that closes them.
fn angle(tokens: &[TokenTree], index: usize) -> isize {
    let is_arrow = is_one_of(tokens[..index].last(), &["-"]);
    isize::from(is_one_of(tokens.get(index), &["<"]))
        - isize::from(is_one_of(tokens.get(index), &[">"]) && !is_arrow)
}

fn is_joint_colon(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.as_char() == ':' && mark.spacing() == Spacing::Joint)
}

/// Where the path that is about to end starts, if it is a type there and not a bound.
fn bare_type_start(mut before: &[TokenTree]) -> Option<usize> {
    while let [rest @ .., first, second] = before
        && is_joint_colon(first)
        && is_one_of(Some(second), &[":"])
    {
        before = match rest {
            [rest @ .., module @ TokenTree::Ident(_)]
                if !is_one_of(Some(module), &["dyn", "impl", "mut"]) =>
            {
                rest
            }
            _ => rest,
        };
    }
    (!is_one_of(before.last(), &[":", "+", ">", "dyn", "impl"])).then_some(before.len())
}

/// Turns `u8` into `_: u8`.
fn name_parameters(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let (mut output, mut start, mut angles) = (Vec::new(), 0, 0);
    for (index, token) in tokens.iter().enumerate() {
        angles += angle(&tokens, index);
        if index + 1 < tokens.len() && (angles > 0 || !is_one_of(Some(token), &[","])) {
            continue;
        }
        let parameter = &tokens[start..=index];
        // The colons of a path come in pairs.
        let count = |text| parameter.iter().filter(|token| is_one_of(Some(token), &[text])).count();
        let is_named = count(":") % 2 == 1 || count("self") > 0 && count(":") == 0;
        if !is_named {
            output.push(Ident::new("_", token.span()).into());
            output.push(Punct::new(':', Spacing::Alone).into());
        }
        output.extend_from_slice(parameter);
        start = index + 1;
    }
    output.into_iter().collect()
}
