//! Any tokens in a directive give code or a diagnostic, and never a panic. `PROPTEST_CASES` sets how many are tried.

use crate::errors::Errors;
use crate::function;
use crate::stray::first_directive;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use quote::{ToTokens, quote};

/// Each is accepted somewhere.
const VALID: &[&str] = &[
    "parallel loop",
    "parallel loop collapse(2) gang worker vector(128) independent fast_math",
    "parallel loop tile(*, 4) num_gangs(n) num_workers(2), vector_length(64) if(n > 1000)",
    "parallel loop reduction(+: sum) private(scratch) firstprivate(self.width)",
    "parallel loop reduction(max: (best, place)) reduction(+: bins[0..4], totals[n])",
    "kernels loop auto copy(a[1..n]) copyin(b) unsafe(independent(a))",
    "serial loop seq",
    "parallel loop unsafe(kernel(SCALE.grid(n).block([32, 8]), &mut a, &self.cells, n as u32))",
    "parallel copyout(a) create(scratch) present(self.cells[..=n])",
    "kernels",
    "serial reduction(*: sum)",
    "data copy(a, self.cells) if(true)",
    "loop vector reduction(+: sum)",
    "atomic update",
    "atomic capture",
    "cache(a[i..i + 2])",
    "wait",
    "wait(queues: 1, n) async(2) if(true)",
    "parallel loop default(present) no_create(a) deviceptr(b) self(n < 9) async wait(1)",
    "data default(none) copy(always: a) copyin(readonly: b) create(zero: scratch) async(n)",
    "enter data copyin(a[..n]) create(zero: b) async",
    "exit data copyout(always: a) delete(b) finalize if(true)",
    "update self(a[1..n]) device(self.cells) if_present wait",
    "declare create(a) device_resident(b) link(bins)",
    "host_data use_device(a, b) if_present",
    "call",
    "init device_type(nvidia) device_num(n)",
    "set default_async(1)",
    "shutdown",
];

/// Added to the tokens of the valid directives.
const ODD_TOKENS: &str = r#"read write min async r#loop r#a _ Self crate super fn let mut as move return break await
    acc é 'a 'x' "text" b"bytes" c"c" 0 5 256 0x10 1u8 4294967296 999999999999999999999999999999999999999999 1.5 0.0 1e
    - ! & && | || ^ < << = == => -> ; :: . ... ? @ # $ ~ /"#;

fn parsed(text: &str) -> Vec<TokenTree> {
    text.parse::<TokenStream>().expect("these are tokens").into_iter().collect()
}

/// Each token with its spacing, at any depth. Groups are also kept whole.
fn pieces(tokens: Vec<TokenTree>) -> Vec<TokenTree> {
    let inside = |token: &TokenTree| match token {
        TokenTree::Group(group) => pieces(group.stream().into_iter().collect()),
        _ => Vec::new(),
    };
    tokens.iter().flat_map(inside).chain(tokens.clone()).collect()
}

fn token() -> impl Strategy<Value = TokenTree> {
    let known = pieces(parsed(&format!("{} {ODD_TOKENS}", VALID.join(" "))));
    // A `macro_rules` fragment arrives in a group without delimiters.
    let delimiters = [Delimiter::Parenthesis, Delimiter::Bracket, Delimiter::Brace, Delimiter::None];
    select(known).prop_recursive(3, 12, 4, move |inner| {
        (select(delimiters.to_vec()), prop::collection::vec(inner, 0..4))
            .prop_map(|(delimiter, tokens)| Group::new(delimiter, tokens.into_iter().collect()).into())
    })
}

/// Replaces `removed` tokens by `added`, inside the last of the groups that `path` leads through.
fn edited(mut tokens: Vec<TokenTree>, path: &[Index], removed: usize, added: Vec<TokenTree>) -> Vec<TokenTree> {
    let at = path[0].index(tokens.len() + 1);
    match tokens.get(at) {
        Some(TokenTree::Group(group)) if path.len() > 1 => {
            let inner = edited(group.stream().into_iter().collect(), &path[1..], removed, added);
            tokens[at] = Group::new(group.delimiter(), inner.into_iter().collect()).into();
        }
        _ => drop(tokens.splice(at..tokens.len().min(at + removed), added)),
    }
    tokens
}

fn directive() -> impl Strategy<Value = TokenStream> {
    use prop::collection::vec;
    let valid = || select(VALID).prop_map(parsed);
    let edit = (vec(any::<Index>(), 1..5), 0..3usize, vec(token(), 0..3));
    let mutated = (valid(), vec(edit, 1..3)).prop_map(|(tokens, edits)| {
        edits.into_iter().fold(tokens, |tokens, (path, removed, added)| edited(tokens, &path, removed, added))
    });
    // One's start with another's end is often well formed, and so gets beyond the parser.
    let crossed = (valid(), valid(), any::<[Index; 2]>()).prop_map(|(first, second, [end, start])| {
        [&first[..=end.index(first.len())], &second[start.index(second.len())..]].concat()
    });
    prop_oneof![1 => vec(token(), 0..8), 3 => mutated, 2 => crossed].prop_map(TokenStream::from_iter)
}

/// The bodies of functions, with the directive in each place where one might be written.
fn placements(directive: &TokenStream) -> Vec<TokenStream> {
    let attribute = quote!(#[acc(#directive)]);
    let nest = |work| quote!(for j in 0..n { for i in 0..n { #work } });
    let reductions = quote!(if b[i] > best { best = b[i]; place = i; } bins[i % 4] += 1; totals[n] += 1;);
    let (store, sum) = (nest(quote!(a[j * n + i] = b[i];)), nest(quote!(sum += b[i];)));
    let on_the_host = [
        store.clone(),
        sum,
        nest(reductions),
        quote!({
            sum *= 2;
        }),
        quote!(let x = a[0];),
        quote!(sum += 1;),
        quote!(let x = g(&mut a[1..], n)?;),
    ];
    let in_a_loop = [
        quote!(#attribute for i in 0..n { sum += b[i]; }),
        quote!(#attribute a[0] += 1;),
        quote!(#attribute { old = a[0]; a[0] += 1; }),
        quote!(acc!(#directive);),
    ];
    let in_a_loop =
        in_a_loop.map(|work| quote!(#[acc(parallel loop)] for j in 0..n { let (mut sum, mut old) = (0, 0); #work }));
    let others = [quote!(acc!(#directive);), quote!(#[acc(kernels)] { #attribute #store })];
    on_the_host.map(|code| quote!(#attribute #code)).into_iter().chain(in_a_loop).chain(others).collect()
}

/// Returns whether it is free of errors.
fn expand(body: TokenStream) -> bool {
    let mut function = syn::parse_quote! {
        fn f(&mut self, a: A, b: B, n: N, sum: S, best: S, place: N, bins: A, totals: A, scratch: A) { #body }
    };
    let mut errors = Errors::default();
    function::expand(&mut function, false, &mut errors);
    let (is_accepted, mut output) = (errors.count() == 0, function.into_token_stream());
    assert!(!is_accepted || first_directive(output.clone()).is_none(), "a directive was passed over in `{body}`");
    output.extend(errors.into_tokens());
    syn::parse2::<syn::File>(output).unwrap_or_else(|error| panic!("the expansion of `{body}` is not Rust: {error}"));
    is_accepted
}

#[test]
fn the_directives_that_get_mutated_are_valid() {
    for text in VALID {
        assert!(placements(&parsed(text).into_iter().collect()).into_iter().any(expand), "`{text}` is never accepted");
    }
}

fn config() -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    // `PROPTEST_RNG_SEED` gives another sequence.
    if config.rng_seed == RngSeed::Random { Config { rng_seed: RngSeed::Fixed(0), ..config } } else { config }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_tokens_give_code_or_a_diagnostic(directive in directive()) {
        for body in placements(&directive) {
            expand(body);
        }
    }
}
