//! The classifier itself: the policy's paths, laid over what the base branch shows.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use camino::Utf8Path;

use super::base_layout::Layout;
use crate::config::Settings;
use crate::git::{Oid, Repo};
use crate::support::patterns::Patterns;

use crate::syntax::{Kind, Language, may_hold_inline_tests};

const MAX_REMEMBERED_TREES: usize = 4;

/// Tells tests from product code, for the gates, the test-first cycle and the risk rating.
/// The default knows no policy and no tree, and goes by names alone.
#[derive(Clone, Default)]
pub struct Classifier {
    test_paths: Patterns,
    product_paths: Patterns,
    layout: Arc<Layout>,
}

impl Classifier {
    /// `base` is a tree of the base branch.
    pub fn of(repo: &Repo, settings: &Settings, base: &Oid) -> Result<Classifier> {
        Ok(Classifier::of_tree(repo, base)?.with_policy(settings))
    }

    pub(super) fn of_tree(repo: &Repo, base: &Oid) -> Result<Classifier> {
        // A run asks many times about its few bases, and an id always names the same content.
        static RECENT: Mutex<Vec<(Oid, Arc<Layout>)>> = Mutex::new(Vec::new());
        let mut recent = RECENT.lock().unwrap();
        if recent.iter().all(|(tree, _)| tree != base) {
            recent.insert(0, (base.clone(), Arc::new(Layout::of_tree(repo, base)?)));
            recent.truncate(MAX_REMEMBERED_TREES);
        }
        let found = recent.iter().find(|(tree, _)| tree == base);
        let layout = found.expect("it is there now").1.clone();
        Ok(Classifier { layout, ..Classifier::default() })
    }

    pub fn with_policy(self, settings: &Settings) -> Classifier {
        Classifier {
            test_paths: settings.test.paths.clone(),
            product_paths: settings.test.product_paths.clone(),
            ..self
        }
    }

    pub fn kind(&self, path: &Utf8Path) -> Kind {
        if path.starts_with("openspec") {
            Kind::Support
        } else if self.product_paths.cover(path) {
            Kind::Production
        } else if self.test_paths.cover(path) {
            Kind::Test
        } else {
            self.layout.kind(path)
        }
    }

    /// Whether `path` is a test or a test's helper, in a language that has a grammar.
    pub fn is_test_source(&self, path: &Utf8Path) -> bool {
        Language::of(path).is_some() && self.kind(path) == Kind::Test
    }

    /// Whether `path` is a test, or product code that can have tests inside it.
    pub fn may_hold_tests(&self, path: &Utf8Path) -> bool {
        let kind = self.kind(path);
        kind == Kind::Test || may_hold_inline_tests(path, kind)
    }
}
