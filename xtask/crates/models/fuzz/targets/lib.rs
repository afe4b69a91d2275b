//! What the fuzz targets share. Each keeps its format's magic in place, so that all its time goes to one reader.

use std::io::Write;

use rawzip::ZipArchiveWriter;

/// Reads `data` with `magic` written over it at some place.
pub fn with_magic(data: &[u8], at: usize, magic: &[u8]) {
    let mut file = data.to_vec();
    file.resize(file.len().max(at + magic.len()), 0);
    file[at..at + magic.len()].copy_from_slice(magic);
    read(&file);
}

/// Reads a zip of entries that aren't packed.
pub fn zipped(entries: &[(&str, &[u8])]) {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, content) in entries {
        let (mut entry, config) = archive.new_file(*name).start().unwrap();
        let mut writer = config.wrap(&mut entry);
        writer.write_all(content).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    read(&archive.finish().unwrap());
}

fn read(file: &[u8]) {
    if let Ok(report) = opsheet_models::inspect_bytes(file) {
        assert_eq!(report.parameters, report.tensor_list.iter().map(|tensor| tensor.parameters).sum::<u64>());
    }
}
