//! Which language one folder is written in, and so which build tool is to detect its runner.

use crate::ecosystems::others::{self, Rival};
use crate::ecosystems::{self, BuildTool, Detection, LanguageShare, ProjectFiles};

/// Among the tools that could start in the folder, the one whose language has the most files
/// decides, unless a language without a runner outweighs it.
pub fn detect_runner(folder: &ProjectFiles) -> Option<Detection> {
    let mut candidates: Vec<(&BuildTool, Rival)> = Vec::new();
    for ecosystem in ecosystems::ALL {
        let extensions = ecosystem.file_names().sources;
        let sources = || folder.written_in(extensions);
        for tool in ecosystem.build_tools() {
            let has_manifest = tool.manifests.iter().any(|name| folder.has(name));
            let mentions_tests = || sources().any(|file| file.path.as_str().contains("test"));
            let can_start =
                has_manifest || tool.detection.works_without_manifest && mentions_tests();
            if !can_start {
                continue;
            }
            let any_file_holds_tests = ecosystem.test_syntax().inline_tests().is_some();
            let tests = sources().filter(|file| file.is_test || any_file_holds_tests).count();
            let share = LanguageShare { has_manifest, files: sources().count(), tests };
            candidates.push((tool, Rival { share, extensions }));
        }
    }
    let best =
        candidates.iter().max_by_key(|(tool, it)| (it.share.files, tool.detection.precedence));
    let rival = best.map(|(_, rival)| *rival).unwrap_or_default();
    if let Some(foreign) = others::outweighing(folder, rival) {
        return Some(Detection::Unsupported(foreign));
    }
    best.map(|(tool, _)| (tool.detection.detect)(folder))
}

/// Whether the folder has the manifest of a language without a runner, and code to go with it.
pub fn is_foreign(folder: &ProjectFiles) -> bool {
    folder.top_files().any(others::is_manifest)
        && matches!(detect_runner(folder), Some(Detection::Unsupported(it)) if it.alternative.is_none())
}
