"""Puts all of cargo-mutants' mutants of a file into its source at once, each behind a switch."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

PARSER = Parser(Language(tree_sitter_rust.language()))

# It is appended to lib.rs. The file `mutants` beside the running program names those that are on, and each of them
# that is reached is noted in `reached`. With none on, every switch that is reached is noted.
SWITCH = """
#[doc(hidden)]
pub fn is_mutant(number: usize) -> bool {
    use std::io::Write;
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
    const ON: u8 = 1;
    const OFF: u8 = 2;
    static KNOWN: [AtomicU8; 1 << 16] = [const { AtomicU8::new(0) }; 1 << 16];
    #[cold]
    fn first_time(number: usize) -> u8 {
        static FILES: std::sync::OnceLock<(Vec<usize>, Option<std::fs::File>)> = std::sync::OnceLock::new();
        let (on, reached) = FILES.get_or_init(|| {
            let program = std::env::current_exe().unwrap();
            let on = std::fs::read_to_string(program.with_file_name("mutants")).unwrap_or_default();
            let reached = std::fs::OpenOptions::new().append(true).open(program.with_file_name("reached"));
            (on.split_whitespace().map(|it| it.parse().unwrap()).collect(), reached.ok())
        });
        if let Some(mut file) = reached.as_ref().filter(|_| on.is_empty() || on.contains(&number)) {
            let _ = file.write_all(format!("{number}\\n").as_bytes());
        }
        KNOWN[number].store(if on.contains(&number) { ON } else { OFF }, Relaxed);
        KNOWN[number].load(Relaxed)
    }
    match KNOWN[number].load(Relaxed) {
        0 => first_time(number) == ON,
        known => known == ON,
    }
}
"""


@dataclass(frozen=True)
class Mutant:
    number: int
    name: str
    file: str
    genre: str
    replacement: str
    # Bytes of the file.
    start: int
    end: int


@dataclass(frozen=True)
class Insertion:
    """Text before and after a part of the file."""

    mutant: Mutant
    start: int
    end: int
    before: str
    after: str = ""


def around(node: Node | None, *kinds: str) -> Node | None:
    while node and node.type not in kinds:
        node = node.parent
    return node


def insertion(source: bytes, root: Node, mutant: Mutant) -> Insertion | None:
    """None for a mutant that no switch can stand for."""
    is_on, node = f"crate::is_mutant({mutant.number})", root.descendant_for_byte_range(mutant.start, mutant.end)

    def either(whole: Node | None, start: int, end: int) -> Insertion | None:
        if not whole:
            return None
        mutated = source[whole.start_byte : start] + mutant.replacement.encode() + source[end : whole.end_byte]
        return Insertion(mutant, whole.start_byte, whole.end_byte, f"(if {is_on} {{ {mutated.decode()} }} else {{ ", " })")

    match mutant.genre:
        case "FnValue":
            return Insertion(mutant, mutant.start, mutant.end, f"if {is_on} {{ return {mutant.replacement}; }} ")
        case "BinaryOperator" | "UnaryOperator" if node and node.parent:
            is_operation = node.parent.type in ("binary_expression", "unary_expression", "compound_assignment_expr")
            return either(node.parent if is_operation else None, mutant.start, mutant.end)
        case "MatchArmGuard":
            return either(node, mutant.start, mutant.end)
        case "StructField" if node:
            end = node.next_sibling.end_byte if node.next_sibling and node.next_sibling.type == "," else mutant.end
            return either(around(node.parent, "struct_expression"), mutant.start, end)
        case "MatchArm" if (arm := around(node, "match_arm")) and (pattern := arm.child_by_field_name("pattern")):
            # With no other arm to fall to it does not compile, and the compiler's message would point at no switch.
            others = [it.child_by_field_name("pattern") for it in arm.parent.children if it != arm] if arm.parent else []
            if any(it and it.text == b"_" for it in others):
                return Insertion(mutant, pattern.start_byte, pattern.end_byte, "", f" if !{is_on}")
    return None


def switched(source: bytes, mutants: Iterable[Mutant]) -> tuple[bytes, list[tuple[range, range, Mutant]]]:
    """The new source; and for each mutant in it, the bytes of its first insertion, and all that it spans."""
    root = PARSER.parse(source).root_node
    found = [it for mutant in mutants if (it := insertion(source, root, mutant))]
    # What opens first closes last. A function's early return comes before all else.
    found.sort(key=lambda it: (it.start, it.mutant.genre != "FnValue", -it.end))
    edges = [(it.start, 1, rank, it) for rank, it in enumerate(found)] + [(it.end, 0, -rank, it) for rank, it in enumerate(found)]
    text, done, opened, places = bytearray(), 0, dict[Mutant, range](), []
    for at, is_opening, _, it in sorted(edges, key=lambda edge: edge[:3]):
        text += source[done:at]
        done, start = at, len(text)
        text += (it.before if is_opening else it.after).encode()
        if is_opening:
            opened[it.mutant] = range(start, len(text))
        else:
            places.append((opened[it.mutant] or range(start, len(text)), range(opened[it.mutant].start, len(text)), it.mutant))
    return bytes(text + source[done:]), places
