//! What can steer Maven, Gradle and JUnit: whole files, and parts of a `pom.xml` or a Gradle script.

use std::sync::LazyLock;

use regex::Regex;
use roxmltree::{Document, Node, ParsingOptions};

use crate::ecosystems::interface::{FileEdit, Hooks, Restore};
use crate::support::text;

pub static HOOKS: Hooks =
    Hooks { steers_tests, launchers: &[], functions: None, restore, command_variables: &[] };

const SETTINGS: [&str; 6] = [
    "junit-platform.properties",
    "testng.xml",
    "mvnw",
    "gradlew",
    "gradle-wrapper.properties",
    "gradle-wrapper.jar",
];

fn steers_tests(edit: &FileEdit) -> bool {
    let name = edit.name();
    let is_in = |folder: &str| edit.path.iter().any(|part| part == folder);
    // JUnit loads the extensions, listeners and filters that these files name.
    let is_junit_service = name.starts_with("org.junit.") && is_in("META-INF");
    is_junit_service
        || SETTINGS.contains(&name)
        || is_in(".mvn")
        || name == "pom.xml" && edit.changes(of_pom)
        || is_gradle_script(name) && edit.changes(of_gradle_script)
}

fn restore(edit: &FileEdit, steers_tests: bool) -> Option<Restore> {
    if edit.name() == "pom.xml" && steers_tests {
        let Some((old, new)) = edit.old.zip(edit.new) else { return Some(Restore::KeepNew) };
        return Some(with_old_settings(old, new).map_or(Restore::TakeOld, Restore::Write));
    }
    // A new module cannot do without its script.
    (is_gradle_script(edit.name()) && edit.old.is_none()).then_some(Restore::KeepNew)
}

/// The test settings of a `pom.xml`, without layout and comments. Maven may read what is no XML
/// here, so all of such a text counts.
fn of_pom(text: &str) -> Vec<String> {
    let Some(pom) = parse(text.trim_start()) else {
        return text.split_whitespace().map(str::to_owned).collect();
    };
    let flat = |setting: Node| {
        let words = setting.descendants().filter(|it| !it.is_comment()).map(|node| {
            if node.is_text() {
                node.text().unwrap_or_default().trim()
            } else {
                node.tag_name().name()
            }
        });
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    pom.descendants().filter(|node| steers(*node)).map(flat).collect()
}

fn parse(text: &str) -> Option<Document<'_>> {
    let options = ParsingOptions { allow_dtd: true, ..Default::default() };
    Document::parse_with_options(text, options).ok()
}

fn steers(node: Node) -> bool {
    static PROPERTY: LazyLock<Regex> = LazyLock::new(|| {
        let whole = "test|it\\.test|groups|excludedGroups|argLine|skipITs";
        let starts =
            "skip.*Tests|maven\\.test\\.|surefire|failsafe|junit\\.(?:jupiter|platform)\\.";
        Regex::new(&format!("^(?:{whole})$|^(?:{starts})")).unwrap()
    });
    let is_plug_in = |id: &str| ["maven-surefire-plugin", "maven-failsafe-plugin"].contains(&id);
    match node.tag_name().name() {
        "plugin" => child(node, "artifactId")
            .and_then(|it| it.text())
            .map(str::trim)
            .is_some_and(is_plug_in),
        "testSourceDirectory" | "testOutputDirectory" | "testIncludes" | "testExcludes" => true,
        name => {
            node.parent().is_some_and(|it| it.has_tag_name("properties"))
                && PROPERTY.is_match(name)
                && !name.ends_with("version")
        }
    }
}

/// The new file with the old one's test settings, so that the new code still finds what it needs.
/// `None` for a file with a DTD, whose entities would put settings where their text is not.
fn with_old_settings(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let old = text::decode(old);
    let new = text::decode(new);
    let old = old.trim_start();
    let mut text = new.trim_start().to_owned();
    let added: Vec<_> =
        outermost_settings(&Document::parse(&text).ok()?).map(|it| it.range()).collect();
    added.into_iter().rev().for_each(|range| text.replace_range(range, ""));
    for setting in outermost_settings(&Document::parse(old).ok()?) {
        let pom = Document::parse(&text).ok()?;
        let parent = pom
            .descendants()
            .find(|it| address(*it) == address(setting.parent().unwrap_or(setting)))?;
        let end = text[parent.range()].rfind("</")? + parent.range().start;
        text.insert_str(end, &old[setting.range()]);
    }
    Some(text.into_bytes())
}

fn outermost_settings<'d>(pom: &'d Document) -> impl Iterator<Item = Node<'d, 'd>> {
    pom.descendants().filter(|node| steers(*node) && !node.ancestors().skip(1).any(steers))
}

/// The elements down to this one, each with the id that tells it from its siblings.
fn address<'d>(node: Node<'d, '_>) -> Vec<(&'d str, Option<&'d str>)> {
    let id = |node: Node<'d, '_>| {
        let id = child(node, "id").or_else(|| child(node, "artifactId"))?;
        id.text().filter(|_| !node.has_tag_name("project"))
    };
    node.ancestors().map(|it| (it.tag_name().name(), id(it))).collect()
}

fn child<'d, 'i>(node: Node<'d, 'i>, name: &str) -> Option<Node<'d, 'i>> {
    node.children().find(|child| child.has_tag_name(name))
}

fn is_gradle_script(name: &str) -> bool {
    name.ends_with(".gradle") || name.ends_with(".gradle.kts")
}

/// The lines that speak of the tests, with the blocks that they open. Dependencies are left out.
fn of_gradle_script(text: &str) -> Vec<String> {
    static TESTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:^|[^\w:.-]|tasks\.|sourceSets\.)(?:[Tt]est|testing)(?:$|[^\w:-])"#)
            .unwrap()
    });
    let mut depth = 0_usize;
    let lines = text.lines().map(str::trim).filter(|line| {
        let is_inside = depth > 0 || TESTS.is_match(line);
        if is_inside {
            depth = (depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
        }
        is_inside && !line.is_empty() && !line.starts_with("//")
    });
    lines.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pom(properties: &str, dependency: &str, surefire: &str) -> String {
        format!(
            "<project xmlns='urn:pom'><properties>{properties}</properties>\
             <dependencies>{dependency}</dependencies><build><plugins><plugin>\
             <artifactId>maven-surefire-plugin</artifactId>{surefire}</plugin></plugins></build></project>"
        )
    }

    #[test]
    fn a_pom_steers_by_its_test_settings_alone() {
        let old = pom("<argLine>-ea</argLine>", "", "");
        let laid_out = pom(
            "<argLine>-ea</argLine><junit.jupiter.version>5</junit.jupiter.version>",
            "<dependency/>",
            "\r\n<!-- x -->",
        );
        assert_eq!(of_pom(&old), of_pom(&laid_out));
        for steered in [
            pom("<argLine>-ea</argLine><skipTests>true</skipTests>", "<dependency/>", ""),
            pom("", "<dependency/>", "<configuration><excludes>A</excludes></configuration>"),
        ] {
            assert_ne!(of_pom(&old), of_pom(&steered));
            let replayed = with_old_settings(old.as_bytes(), steered.as_bytes()).unwrap();
            let replayed = String::from_utf8(replayed).unwrap();
            assert_eq!(of_pom(&replayed), of_pom(&old));
            assert!(replayed.contains("<dependency/>"));
        }
    }

    #[test]
    fn a_pom_cannot_hide_its_settings_from_the_parser() {
        for start in ["<!DOCTYPE project><project>", "<project><name>&oslash;</name>"] {
            let steered = format!("{start}<properties><test>A</test></properties></project>");
            assert_ne!(of_pom(&steered), of_pom("<project/>"), "{start}");
        }
        assert_eq!(of_pom("<!DOCTYPE project><project/>"), of_pom(""));
    }

    #[test]
    fn a_gradle_script_steers_by_its_test_blocks_alone() {
        let script = "dependencies {\n testImplementation 'a:spring-test:1'\n}\n\
            tasks.withType<Test> {\n filter {\n  exclude 'A'\n }\n}\nversion = 2\ntest.enabled = false";
        let kept = "tasks.withType<Test> {|filter {|exclude 'A'|}|}|test.enabled = false";
        assert_eq!(of_gradle_script(script).join("|"), kept);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn the_replayed_pom_is_xml_with_the_old_settings(
            [old, new] in prop::array::uniform2("(<test>é</test>|<a/>|<groups/>|<!--</x-->| ){0,4}"),
        ) {
            let old = pom(&old, "", "");
            let new = pom(&new, "", "<version/>");
            let replayed = with_old_settings(old.as_bytes(), new.as_bytes()).unwrap();
            prop_assert_eq!(of_pom(&text::decode(&replayed)), of_pom(&old));
        }
    }
}
