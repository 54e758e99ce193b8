//! Loops that each stall on one known field. usage: loops STEPS

// std::hint::black_box is newer than Debian 12's compiler.
fn black_box<T>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&*std::mem::ManuallyDrop::new(value)) }
}

const COUNT: usize = 1 << 18;

#[derive(Clone, Default)]
struct Span {
    start: usize,
    end: usize,
}

#[derive(Clone, Default)]
struct Token {
    kind: u8,
    partner: usize,
    span: Span,
    spare: [u64; 4],
}

struct Lexer {
    position: usize,
    tokens: Vec<Token>,
}

#[inline(never)]
fn in_slice(tokens: &[Token], steps: usize) -> usize {
    (0..steps).fold(0, |i, _| tokens[i].partner)
}

#[inline(never)]
fn in_vector(lexer: &mut Lexer, steps: usize) {
    for _ in 0..steps {
        lexer.position = lexer.tokens[lexer.position].span.end;
    }
}

fn main() {
    let steps = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut lexer = Lexer { position: 0, tokens: vec![Token::default(); COUNT] };
    for (i, token) in lexer.tokens.iter_mut().enumerate() {
        token.partner = (i * 1664525 + 1013904223) % COUNT;
        token.span.end = token.partner;
    }
    black_box(in_slice(black_box(&lexer.tokens), steps));
    in_vector(black_box(&mut lexer), steps);
    let last = &lexer.tokens[lexer.position];
    black_box((last.kind, last.span.start, last.spare));
}
