//! The language-neutral vectors in `tests/vectors/`.

use countersign::json::{self, Arena, Hash, Limit};
use countersign::signing::{PublicKey, signed_text};

use crate::common::*;

#[test]
fn the_canonical_form_and_its_refusals() {
    for vector in read_json("tests/vectors/canonical.json").as_array().unwrap() {
        let arena = Arena::new();
        match json::parse(vector["input"].as_str().unwrap().as_bytes(), Limit::REQUEST, &arena) {
            Ok(value) => {
                assert_eq!([&vector["canonical"], &vector["hash"]], [&value.canonical(), &Hash::of(value).to_string()])
            }
            Err(error) => {
                let classes = [
                    ("duplicate key", "duplicate-key"),
                    ("surrogate", "lone-surrogate"),
                    ("too large", "number-too-large"),
                ];
                let class = classes.iter().find(|(words, _)| error.message.contains(words)).map_or("syntax", |it| it.1);
                assert_eq!(vector["error"], class, "{}", vector["name"]);
            }
        }
    }
}

#[test]
fn the_bytes_that_each_format_signs() {
    for vector in read_json("tests/vectors/signed.json").as_array().unwrap() {
        let (arena, field) = (Arena::new(), |name: &str| vector[name].as_str().unwrap());
        let document = json::Value::view(&vector["document"], &arena);
        let part = ["payload", "answer", "release"].iter().find_map(|member| document.get(member));
        let text = part.map_or_else(|| signed_text(document), json::Value::canonical);
        assert_eq!(text, field("signedText"), "{}", vector["name"]);
        assert!(
            field("publicKey")
                .parse::<PublicKey>()
                .unwrap()
                .verifies(text.as_bytes(), &field("signature").parse().unwrap())
        );
    }
}
