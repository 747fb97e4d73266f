//! Finds whether a function's code may come to an end without a return.

use std::sync::LazyLock;

use memchr::memmem::Finder;

/// For a body that has an `unreachable`, the labels of its blocks that return. The entry block may
/// have an empty one.
pub fn returns_beside_unreachable(body: &str) -> Option<Vec<Box<str>>> {
    static WORD: LazyLock<Finder> = LazyLock::new(|| Finder::new("unreachable"));
    WORD.find(body.as_bytes())?;
    let (mut returns, mut label, mut has_unreachable) = (Vec::new(), "", false);
    for code in body.lines().map(|line| line.split(';').next().unwrap_or(line).trim_ascii()) {
        match (code.strip_suffix(':'), code.split([' ', ',']).next()) {
            (Some(name), _) => label = name.trim_matches('"'),
            (_, Some("ret")) => returns.push(label.into()),
            (_, word) => has_unreachable |= word == Some("unreachable"),
        }
    }
    has_unreachable.then_some(returns)
}
