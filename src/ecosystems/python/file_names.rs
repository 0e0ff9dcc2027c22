//! What the files and folders of Python are called.

use crate::ecosystems::interface::{FileNames, ToolOutput};

pub static FILE_NAMES: FileNames = FileNames {
    sources: &["py"],
    related_sources: &["pyi", "pyx"],
    headers: &["pyi"],
    dependency_lists: &[
        "pyproject.toml",
        "/setup.py",
        "setup.cfg",
        "Pipfile",
        "*requirements*.txt",
    ],
    lock_files: &[],
    build_settings: &[
        "*requirements*.in",
        "*constraints*.txt",
        "**/requirements/*.txt",
        "**/requirements/*.in",
        "environment.y*ml",
        "uv.toml",
        ".python-version",
    ],
    tool_files: &["tox.ini", "tox.toml", "hatch.toml", "pytest.toml", "noxfile.py", "MANIFEST.in"],
    tool_file_prefixes: &["requirements", "constraints"],
    package_markers: &["__init__.py"],
    folder_modules: &["__init__"],
    entry_points: &["__init__.py"],
    library_roots: &[],
    test_folders: &[],
    separate_tests: &[],
    dependency_folders: &["site-packages"],
    output: ToolOutput {
        caches: &["__pycache__", r"\.(?:pytest|mypy|ruff)_cache", r"\.tox", r"\.coverage"],
        anywhere: &[r"\.venv", "htmlcov", r"[^/]+\.egg-info", "build/lib"],
        at_root: &["dist", "venv", r"coverage\.xml"],
        extensions: &["pyc", "pyo"],
    },
};
