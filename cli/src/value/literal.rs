//! Values spelled out as for `iree-run-module`, such as `2x2xf32=1 2 3 4`.

use std::fs;

use anyhow::{Context, Result, ensure};
use tilewright::compiler::{ElementType, Scalar, Tensor};

use crate::files;

/// Reads a type and then every element, one for all, none for zeros, or `@FILE` of raw bytes.
pub fn parse(text: &str) -> Result<Tensor> {
    // IREE's flag files quote their values.
    let text = text.trim().trim_matches('"');
    let (ty, elements) = text.split_once('=').unwrap_or((text, ""));
    let (shape, element) = parse_type(ty.trim()).with_context(|| {
        format!("`{ty}` is neither a type, as in 2x3xf32=1, nor a file, as in @a.npy")
    })?;
    if let Some(path) = elements.strip_prefix('@') {
        let bytes = fs::read(files::input(path)).with_context(|| format!("cannot read {path}"))?;
        return Ok(Tensor::from_bytes(element, &shape, &bytes)?);
    }

    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | '[' | ']');
    let words = elements.split(is_separator).filter(|word| !word.is_empty());
    let values = words.map(|word| Scalar::parse(element, word)).collect::<Result<Vec<_>, _>>()?;
    let mut tensor = Tensor::zeros(element, &shape)?;
    match values[..] {
        [] => {}
        [value] => tensor.fill(value),
        _ => {
            let (expected, found) = (tensor.len(), values.len());
            ensure!(found == expected, "{ty} has {expected} elements, but {found} were given");
            values.into_iter().enumerate().for_each(|(index, value)| tensor.set(index, value));
        }
    }
    Ok(tensor)
}

fn parse_type(text: &str) -> Result<(Vec<usize>, ElementType)> {
    let mut shape = Vec::new();
    let mut rest = text;
    while let Some((size, after)) = rest.split_once('x').filter(|_| rest != "index") {
        shape.push(size.parse().ok().with_context(|| format!("`{size}` is not a size"))?);
        rest = after;
    }
    // IREE may write a signed integer type as `si8`.
    let name = rest.strip_prefix('s').filter(|name| name.starts_with('i')).unwrap_or(rest);
    Ok((shape, name.parse()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_list_is_the_same_tensor() {
        let expected = Tensor::from_bytes(ElementType::I8, &[2, 2], &[1, 2, 3, 0xFC]).unwrap();
        for text in [
            "2x2xi8=1 2 3 -4",
            "2x2xsi8=1,2,3,-4",
            "2x2xi8=[1 2][3 -4]",
            "\"2x2xi8 = [[1, 2],\r\n [3, -4]]\"",
        ] {
            assert_eq!(parse(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn one_element_fills_the_tensor_and_none_leaves_zeros() {
        assert_eq!(parse("3xi8=7").unwrap().bytes(), [7; 3]);
        assert_eq!(parse("3xi8").unwrap().bytes(), [0; 3]);
        assert_eq!(parse("index=7").unwrap().bytes(), 7i64.to_le_bytes());
    }

    #[test]
    fn errors_name_their_cause() {
        for (text, cause) in [
            ("2x2xf32=1 2 3", "2x2xf32 has 4 elements, but 3 were given"),
            ("2xf32=1 two", "`two` is not a valid f32"),
            ("2xi8=1 300", "300 does not fit in i8"),
            ("2x?xf32=1", "`?` is not a size"),
            ("2xf31=1", "unsupported element type `f31`"),
            ("a.npy", "nor a file, as in @a.npy"),
            ("4294967295x4294967295x4294967295xf32=1", "does not fit in memory"),
        ] {
            let error = format!("{:#}", parse(text).unwrap_err());
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
