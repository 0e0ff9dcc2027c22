//! How Go's projects keep tests apart from product code: by the names of files alone.

use crate::ecosystems::interface::Conventions;

pub static CONVENTIONS: Conventions = Conventions {
    is_test_name: |path| Some(path.as_str().ends_with("_test.go")),
    product_root: |_| None,
    folder_is_package: true,
    defines_fixtures: |_| false,
    is_test_module: |_| None,
    test_library_words: &[],
    imports: None,
};
