//! The symbol index for editors.

use cord_check::symbols::SymbolId;

use cord_model::FileId;

const SCRIPT: &str = "
/// How many.
const int Most = 2;
enum Mode { Read }
config Main { action void Put(Mode way, int key) where key in {1..Most}; }
model App.Store { int total; rule Put(Mode how, int amount) { total += amount; require how == Mode.Read; } }
machine Whole() : Main { {. Store.total = Most; .} : construct model program where Scope = \"App.Store\" }
machine Done() : Main { construct accept completion where Completer = \"Whole\" for Put(Read, 1) }";

#[test]
fn every_reference_resolves_to_its_definition() {
    let (sources, parsed) = crate::parse_files(&[("a.cord", SCRIPT)]);
    let symbols = cord_check::check_with_symbols(&sources, &parsed).symbols;
    for (id, symbol) in symbols.definitions.iter().enumerate() {
        let occurrences = SCRIPT.match_indices(&symbol.name).map(|(index, _)| index as u32);
        let found = symbols.find_references(SymbolId(id)).map(|span| span.start);
        assert_eq!(found.collect::<Vec<_>>(), occurrences.collect::<Vec<_>>(), "{}", symbol.name);
    }
    assert_eq!(symbols.definitions.len(), 13);
    let (_, most) =
        symbols.find_reference_at(FileId(0), SCRIPT.rfind("Most").unwrap() as u32 + 4).unwrap();
    let most = &symbols.definitions[most];
    assert_eq!((&*most.signature, &*most.documentation), ("const int Most = 2", "How many."));
}
