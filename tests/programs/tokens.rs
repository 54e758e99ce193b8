// Ordinary Rust for single-stepping: formatting, parsing, enums, trait objects, maps and sorting. Never ends.
use std::collections::{BTreeMap, HashMap};

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Token {
    Number(i64),
    Word(String),
    Sign(char),
}

fn tokens(text: &str) -> Box<dyn Iterator<Item = Token> + '_> {
    Box::new(text.split_whitespace().map(|part| match part.chars().next() {
        Some('0'..='9') => Token::Number(part.parse().unwrap_or(0)),
        Some(sign @ ('+' | '-' | '*' | '=')) => Token::Sign(sign),
        _ => Token::Word(part.to_uppercase()),
    }))
}

fn main() {
    let mut seed = 1u64;
    loop {
        let mut text = String::new();
        for _ in 0..30 {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            text += &format!("name{} {} {} ", seed >> 59, ["+", "-", "*", "="][(seed >> 40) as usize % 4], seed >> 54);
        }
        let mut counts: HashMap<Token, usize> = HashMap::new();
        for token in tokens(&text) {
            *counts.entry(token).or_default() += 1;
        }
        let ordered: BTreeMap<_, _> = counts.into_iter().collect();
        let mut ranked: Vec<_> = ordered.iter().collect();
        ranked.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        println!("{:?}", &ranked[..5]);
    }
}
