//! The code that programs are made of, as templates. `types.rs` says what each letter stands for.
//!
//! | In a template | Becomes |
//! |---|---|
//! | `` `a b` `` | one of the words |
//! | `#X`, `#L` | the name of type `X`; the length of array `R` |
//! | `$X`, `$,` | an expression of type `X`; one for each element of `R` |
//! | `$=X` | a mutable place of type `X` |
//! | `$?X` | code that adds a value of type `X` to `seen` |
//! | `$&X` | a call of a new routine that returns an `X` |
//! | `@X` | a new variable, in scope from the next `$!`, `$[`, `$(` or `$<` |
//! | `$[` .. `$]` | a scope. `$(` opens one that cannot be jumped out of, and `$<` one that also assigns to nothing |
//! | `$'`, `$"X` | the label of a loop, or of a block of type `X`, which enters scope as a variable does |
//! | `$;`, `$^` | some statements; a jump |
//!
//! A template that starts with `!` may panic. Only a few go in each program, so that most iterations run to the end.
//! NaNs and zeros whose signs are left open are kept from whatever could tell them apart.

/// Each with the letter of its type. These need nothing deeper than themselves.
pub const CONSTRUCTORS: &[(char, &str)] = &[
    ('O', "Some($A)"),
    ('O', "Some($A)"),
    ('O', "None::<#A>"),
    ('R', "[$,]"),
    ('R', "[$A; #L]"),
    ('U', "($A, $B)"),
    ('P', "Pair { first: $A, second: $B }"),
    ('P', "Pair { second: $B, first: $A }"),
    ('E', "Either::<#A, #B>::Neither"),
    ('E', "Either::<#A, #B>::Left($A)"),
    ('E', "Either::<#A, #B>::Right { value: $B, flag: $b }"),
    ('S', "$R.into_iter()`.rev() .skip(0) .take(9)`"),
    ('H', "($I % 4`.. ..=`$I % 8)`.rev() .step_by(2) .rev().step_by(3) .take(9)`"),
    ('H', "($I as u8 % 4`.. ..=`9).step_by(3).rev().map(|at| at as #I)"),
];

pub const EXPRESSIONS: &[(char, &str)] = &[
    // Any value.
    ('T', "if $b { $[$;$T$] } else { $[$;$T$] }"),
    ('T', "{ $[$;$T$] }"),
    ('T', "$\"T: { $[$;if $b { $^; } $T$] }"),
    ('T', "match $I { 0 => $T, 1 | 3 | 100.. => $T, @I if $[$<$b$] => $T$], _ => $T }"),
    ('T', "match $O { Some(@A) => $[$T$], None => $T }"),
    ('T', "if let Some(@A) = $O && $[$b { $T$] } else { $T }"),
    ('T', "match $E { Either::Left(@A) => $[$T$], Either::Right { value: @B, flag: true } => $[$T$], _ => $T }"),
    ('T', "match ($b, $Q) { (true, Some(2..=9)) | (false, None) => $T, (_, Some(@I)) => $[$T$], (..) => $T }"),
    ('T', "{ let f = move |@A: #A| $<$T$]; $[$;f($A)$] }"),
    ('T', "$<{ let f = |@A: #A, @B: #B| $<$T$]; if $b { f($A, $B) } else { f($A, $B) } }$]"),
    ('T', "$&T"),
    ('T', "$&T"),
    ('T', "$S.fold($T, |@T, @A| $($T$])"),
    ('T', "$O.map_or($T, |@A| $($T$])"),
    ('T', "{ let new = $T; std::mem::replace(&mut $=T, new) }"),
    ('T', "{ let late; if $b { late = $T; } else { $[$;late = $T;$] } late }"),
    (
        'T',
        "{ let (mut one, mut two) = ($T, $T); *(if $b { &mut one } else { &mut two }) = $T; if $b { one } else { two } }",
    ),
    (
        'T',
        "{ let mut fuel = $n % 3; $\"T: loop { let last = $($T$]; if fuel == 0 { break last; } fuel -= 1; $[$;$] } }",
    ),
    ('T', "$<$R[$u % 2..].iter().`rev() skip(1) take(2)`.fold($T, |@T, &(@A)| $($T$])$]"),
    ('T', "{ let all = $R; match all[..$u % #L] { [] => $T, [@A] => $[$T$], [@A, .., @A] => $[$T$] } }"),
    (
        'A',
        "{ let mut own = $P; $S.map(|part| own.set_first(part)).`skip(1) step_by(2) take(2) skip(3)`.count(); own.first }",
    ),
    ('A', "$O.unwrap_or($A)"),
    ('A', "!$O.unwrap()"),
    ('A', "!$<$R[$u % 5]$]"),
    ('A', "$U.0"),
    ('A', "$P.swapped().second"),
    ('A', "$<$E.left_or($A)$]"),
    // Numbers.
    ('N', "$M as #N"),
    ('N', "$M as #N"),
    ('N', "!$N `+ - * / %` $N"),
    ('N', "!$<$V.iter().`sum product`::<#N>()$]"),
    ('N', "!$N.`div_euclid rem_euclid`($N)"),
    ('N', "!$N.clamp($N, $N)"),
    ('N', "$N.midpoint($N)"),
    ('I', "$I `& | ^` $I"),
    ('I', "$I `& | ^ / % >>` `1 3 7`"),
    ('I', "!$I `+ - * <<` `1 2 7`"),
    ('I', "!$I `<< >>` $J"),
    ('I', "(!$I)"),
    ('I', "$b as #I"),
    ('I', "$I.`wrapping saturating`_`add sub mul`($I)"),
    ('I', "$I.wrapping_`add sub mul`($I)"),
    ('I', "$I.`min max`($I)"),
    ('I', "$I.`wrapping_shl wrapping_shr unbounded_shl unbounded_shr rotate_left rotate_right`($n)"),
    ('I', "$I.`wrapping saturating`_pow($n % 9)"),
    ('I', "$I.`wrapping_neg swap_bytes reverse_bits to_be`()"),
    ('I', "$I.overflowing_`add sub mul`($I).0"),
    ('I', "#I::from_`le be`_bytes($I.to_`le be`_bytes())"),
    ('I', "$<$I.cmp(&$I)$] as #I"),
    ('I', "$F.classify() as #I"),
    ('I', "tame($F).to_bits() as #I"),
    ('I', "!$I.`strict_add strict_sub strict_mul wrapping_div wrapping_rem_euclid saturating_div`($I)"),
    ('I', "!$I.pow($n % 4)"),
    ('I', "!$H.`sum product`::<#I>()"),
    ('G', "$G.`signum wrapping_abs saturating_abs saturating_neg`()"),
    ('G', "!-$G"),
    ('G', "!$G.`abs isqrt`()"),
    ('W', "$W.abs_diff($W)"),
    ('W', "$W.isqrt()"),
    ('W', "$W.carrying_mul($W, $W).`0 1`"),
    ('W', "!$W.`div_ceil next_multiple_of`($W)"),
    ('n', "$I.`count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones`()"),
    ('n', "!$I.`ilog2 ilog10`()"),
    ('u', "$S.count()"),
    ('u', "$S.position(|@A| $($b$]).unwrap_or(9)"),
    ('i', "!table[$u % 12]"),
    ('i', "!table[$u % 4`.. ..=`$u % 12].iter().fold(0, |all, &one| all ^ one)"),
    ('i', "table.get($u).copied().unwrap_or(-1)"),
    ('F', "$F `+ - * /` $F"),
    ('F', "$F `+ - * / %` $F"),
    ('F', "$F `+ - * /` `0.1 3.0 1e-3`"),
    ('F', "$F * $F + $F"),
    ('F', "-$F"),
    ('F', "$F.`abs signum floor ceil round round_ties_even trunc fract recip sqrt to_degrees next_up next_down`()"),
    ('F', "$F.`min max`($F) + 0.0"),
    ('F', "$F.mul_add($F, $F)"),
    ('F', "$F.copysign(tame($F))"),
    ('F', "$K.`sum product`::<#F>()"),
    // Truths.
    ('b', "$N `== != < <= > >=` $N"),
    ('b', "$N `== != < <= > >=` $N"),
    ('b', "$I `== != < <= > >=` `0 1 5`"),
    ('b', "$b `&& || & | ^ ==` $b"),
    ('b', "(!$b)"),
    ('b', "$F.is_`nan finite normal`()"),
    ('b', "$I.overflowing_`add sub mul`($I).1"),
    ('b', "$<$Q `== !=` $Q$]"),
    ('b', "$<$V `== !=` $V$]"),
    ('b', "$<($N`.. ..=`$N).contains(&$N)$]"),
    ('b', "$O.is_`some none`()"),
    ('b', "matches!($E, Either::Left(_) | Either::Right { flag: false, .. })"),
    ('b', "$S.`any all`(|@A| $($b$])"),
    // Aggregates.
    ('O', "$b.then(|| $($A$])"),
    ('O', "$b.then_some($A)"),
    ('O', "$O.`or and`($O)"),
    ('O', "$O.and_then(|@A| $($O$])"),
    ('O', "$O.filter(|&(@A)| $($b$])"),
    ('O', "$=O.take()"),
    ('O', "$S.`last() nth(1) nth(0)`"),
    ('O', "$S.find(|&(@A)| $($b$])"),
    ('O', "$S.reduce(|@A, @A| $($A$])"),
    ('O', "$S.`min max`_by_key(|&(@A)| $<$I$])"),
    ('O', "$<$R.get($u % 5).copied()$]"),
    ('Q', "$I.checked_`add sub mul div rem`($I)"),
    ('Q', "#I::try_from($J).ok()"),
    ('Q', "$H.`min max`()"),
    ('R', "$R.map(|@A| $($A$])"),
    ('R', "std::array::from_fn::<#A, #L, _>(|@u| $($A$])"),
    ('P', "Pair { first: $A, ..$P }"),
    // Iterators own all that they use, so that a loop over one may assign to anything.
    ('S', "$Z.map(move |@B| $<$A$])"),
    ('S', "$Z.map(move |@B| $<$A$])"),
    ('S', "$H.map(move |@I| $<$A$])"),
    ('S', "$S.`filter take_while skip_while`(move |&(@A)| $<$b$])"),
    ('S', "$Z.filter_map(move |@B| $<$O$])"),
    ('S', "$Z.flat_map(move |@B| $<$S$])"),
    ('S', "$S.`take skip`($u % 4)"),
    ('S', "$S.step_by($u % 3 + 1)"),
    ('S', "$S.chain($S)"),
    ('S', "$Z.enumerate().map(move |(@u, @B)| $<$A$])"),
    ('S', "$Z.zip($R).map(move |(@B, @A)| $<$A$])"),
    ('S', "table.iter().`rev() skip(6) step_by(4)`.map(move |&(@i)| $<$A$])"),
    ('S', "table.`windows chunks chunks_exact`($u % 4 + 3).map(move |part| { let @i = part[part.len() - 1]; $<$A$] })"),
    (
        'H',
        "!table.iter().map(move |&part| (part + $<$i$]) as #I).`skip(7) step_by(4) take(6) rev().skip(2) skip(9).rev()`",
    ),
    ('H', "{ let start = $I; start`.. ..=`start.saturating_add(3) }"),
];

pub const DECLARATIONS: &[&str] = &[
    "let @T = $T;$!",
    "let @T: #T = $T;$!",
    "let @N = $N;$!",
    "let @I: #I = `0 1 100`;$!",
    "let (@A, @B) = $U;$!",
    "let Pair { first: @A, second: @B } = $P;$!",
    "let [@A, ..] = $R;$!",
];

pub const SIMPLE_STATEMENTS: &[&str] = &[
    "$=T = $T;",
    "$=T = $T;",
    "$=N = $N;",
    "($=A, $=B) = $U;",
    "$=I `^= |= &=` $I;",
    "$=F `+= -= *= /=` $F;",
    "!$=I `+= -= *= /= %= <<= >>=` $I;",
    "$?T;",
    "$?N;",
    "$?N;",
    "if $b { $^; }",
    "if $b { $^; }",
    "let Some(@A) = $O else { $^ };$!",
    "$=R.reverse();",
    "{ let (at, new) = ($u % 2, $A); $=R[at..].fill(new); }",
    "{ let new = $R; $=R[1..].copy_from_slice(&new[..#L - 1]); }",
    "{ let mut own = $T; std::mem::swap(&mut own, &mut $=T); $=T = own; }",
    "{ let at = $u; let own = &mut $=R; own.swap(0, at % #L); }",
    "{ let new = $A; for own in $=R.iter_mut().`skip(1) step_by(2) rev().take(1)` { *own = new; } }",
    "{ let new = $A; if let Some(own) = &mut $=O { *own = new; } }",
    "{ let new = $A; $=P.set_first(new); }",
    "!$<assert!($b || $b, \"found {} and {:?}\", $I, $F);$]",
];

pub const COMPOUND_STATEMENTS: &[&str] = &[
    "if $b { $[$;$] }",
    "if $b { $[$;$] } else if $b { $[$;$] } else { $[$;$] }",
    "match $E { Either::Right { value: @B, .. } => { $[$;$] } Either::Neither => {} _ => { $[$;$] } }",
    "$': for @A in $S { $[$;$;$] }",
    "$': for @I in $I % 3..$I % 6 { $[$;$;$] }",
    "{ let mut fuel = $n % 5; $': loop { if fuel == 0 { break; } fuel -= 1; $[$;$;$] } }",
    "{ let mut fuel = 4; $': while fuel > 0 && $($b$] { fuel -= 1; $[$;$] } }",
    "{ let mut rest = $O; $': while let Some(@A) = rest.take() { $[$;$] } }",
    "$': for @I in $H { $[if $($b$] { `break continue`; } $;$] }",
    "$S.for_each(|@A| { $($;$] });",
];

/// Only for the body's outermost block. The lanes that share such a loop all run the rest of the body too.
pub const INNER_LOOPS: &[&str] = &[
    "let mut total = $I;\n#[acc(loop vector reduction(^: total))]\nfor @u in 0..$u % 40 { total ^= $<$I$]; }\nlet @I = total;$!",
    "let mut total = $I;\n#[acc(loop vector reduction(max: total))]\nfor @n in $n % 3..9 { total = total.max($<$I$]); }\nlet @I = total;$!",
];
