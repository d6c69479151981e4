use cord_model::{Encoding, Position, SourceFile};

#[test]
fn columns_are_counted_in_units_of_each_encoding() {
    let text = "\u{feff}a\r\n\"£😀\" x\rz";
    let file = SourceFile::new(String::new(), text.into());
    let find_offset = |character| text.find(character).unwrap() as u32;
    assert_eq!((file.find_line(find_offset('a')), file.find_column(find_offset('a'))), (1, 1));
    assert_eq!((file.find_line(find_offset('z')), file.find_column(find_offset('z'))), (3, 1));
    for (encoding, column) in [(Encoding::Utf8, 9), (Encoding::Utf16, 6), (Encoding::Characters, 5)]
    {
        assert_eq!(file.find_position(find_offset('x'), encoding), Position { line: 1, column });
        assert_eq!(file.find_offset(Position { line: 1, column }, encoding), find_offset('x'));
        assert_eq!(file.find_offset(Position { line: 0, column: 99 }, encoding), find_offset('\r'));
        assert_eq!(file.find_offset(Position { line: 9, column: 0 }, encoding), text.len() as u32);
    }
}
