//! Makes the tests' oracle. It shares no code with accrt.

use proc_macro::{Group, TokenStream, TokenTree};

/// Deletes every `#[acc(..)]` and `acc!(..)` in an item.
#[proc_macro_attribute]
pub fn undirected(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    strip(item)
}

fn strip(tokens: TokenStream) -> TokenStream {
    let mut kept = Vec::<TokenTree>::new();
    for token in tokens {
        let TokenTree::Group(group) = token else {
            kept.push(token);
            continue;
        };
        let is_acc = group.stream().into_iter().next().is_some_and(|first| first.to_string() == "acc");
        if matches!(&kept[..], [.., name, bang] if name.to_string() == "acc" && bang.to_string() == "!") {
            kept.truncate(kept.len() - 2);
            kept.extend("{}".parse::<TokenStream>().unwrap());
        } else if kept.pop_if(|last| is_acc && last.to_string() == "#").is_none() {
            let mut stripped = Group::new(group.delimiter(), strip(group.stream()));
            stripped.set_span(group.span());
            kept.push(stripped.into());
        }
    }
    kept.into_iter().collect()
}
