//! Parses the clauses that name queues and devices.

use super::{Directive, Kind};
use crate::errors::with_help;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, Result, Token, parse_quote};

#[derive(Clone, Default)]
pub struct Control {
    /// Of `async`.
    pub queue: Option<Expr>,
    /// Those of `wait`; none stands for all.
    pub awaited: Vec<Expr>,
    /// A variant of `DeviceType`.
    pub device_type: Option<Ident>,
    pub device_num: Option<Expr>,
    pub default_async: Option<Expr>,
}

impl Control {
    /// `async` without a number. Returns whether the clause repeats an earlier one.
    pub(super) fn use_default_queue(&mut self) -> bool {
        self.queue.replace(parse_quote!(::accrt::ASYNC_NOVAL)).is_some()
    }

    pub(super) fn parse_awaited(&mut self, input: ParseStream) -> Result<()> {
        if input.peek(Ident) && input.peek2(Token![:]) && !input.peek2(Token![::]) {
            let (word, _) = (input.parse::<Ident>()?, input.parse::<Token![:]>()?);
            if word != "queues" {
                let mend = "a process uses one device, so write only the queues, as in `wait(1, 2)`";
                return Err(Error::new(word.span(), with_help(format!("`wait` does not take `{word}`"), mend)));
            }
        }
        self.awaited.extend(Punctuated::<Expr, Token![,]>::parse_separated_nonempty(input)?);
        Ok(())
    }

    /// Returns whether the clause repeats an earlier one.
    pub(super) fn parse_device_type(&mut self, input: ParseStream) -> Result<bool> {
        let span = input.span();
        let variant = match input.parse::<Ident>().map(|word| word.to_string()).as_deref() {
            Ok("host" | "multicore") => "Host",
            Ok("emulate") => "Emulate",
            Ok("nvidia") => "Nvidia",
            _ => return Err(Error::new(span, "`device_type` takes `host`, `emulate` or `nvidia`")),
        };
        Ok(self.device_type.replace(Ident::new(variant, span)).is_some())
    }
}

impl Directive {
    pub(super) fn finish_control(&mut self) -> Result<()> {
        let Control { device_type, device_num, default_async, .. } = &self.control;
        if self.kind == Kind::Set && device_type.is_none() && device_num.is_none() && default_async.is_none() {
            let mend = "add `device_type`, `device_num` or `default_async`";
            return Err(Error::new(self.span, with_help("this `set` sets nothing", mend)));
        }
        if let Some(on_host) = self.on_host.take() {
            let condition = self.condition.take().unwrap_or(parse_quote!(true));
            self.condition = Some(parse_quote!(::accrt::__private::offloads(#condition, #on_host)));
        }
        Ok(())
    }
}
