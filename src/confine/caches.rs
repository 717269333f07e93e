//! Where package managers and compilers keep what they can fetch or build again. A new one is a row of `TOOLS`.
//! A row leaves out the settings, logins and installed programs that lie beside a cache.

use crate::protocol::Env;
use std::fs;
use std::path::{Path, PathBuf};

/// Each field is a list, with spaces between its items.
struct Tool {
    /// Programs on `PATH`, or files in the working folder, that show that the tool may be used.
    signs: &'static str,
    /// The first of these that the environment can fill in. Each starts with a variable.
    root: &'static str,
    /// What is writable in the root. A name that ends in `!` is a file.
    parts: &'static str,
}

const fn tool(signs: &'static str, root: &'static str, parts: &'static str) -> Tool {
    Tool { signs, root, parts }
}

const PNPM_HOME: &str = if cfg!(target_os = "macos") {
    "PNPM_HOME XDG_DATA_HOME/pnpm HOME/Library/pnpm"
} else {
    "PNPM_HOME XDG_DATA_HOME/pnpm HOME/.local/share/pnpm"
};
const COMMON: &str = "XDG_CACHE_HOME HOME/.cache";
/// The folders in `COMMON` that tools do not work without.
const USUAL: &str = "pip uv pypoetry/cache pypoetry/artifacts pre-commit go-build node node-gyp pnpm yarn deno sccache";
const GRADLE_PARTS: &str = "caches wrapper daemon native jdks workers notifications build-scan-data .tmp";

const TOOLS: &[Tool] = &[
    // Most tools keep their cache in one of these two, as pip, uv, Poetry, Go, Deno and pre-commit do.
    tool("sh", COMMON, "."),
    tool("", "HOME/Library", "Caches Developer/Xcode/DerivedData"),
    tool("npm", "npm_config_cache NPM_CONFIG_CACHE HOME/.npm", "."),
    tool("pnpm pnpm-lock.yaml", PNPM_HOME, "."),
    tool("pnpm pnpm-lock.yaml", "XDG_STATE_HOME HOME/.local/state", "pnpm"),
    tool("yarn yarn.lock", "YARN_GLOBAL_FOLDER XDG_DATA_HOME/yarn/berry HOME/.yarn/berry", "."),
    tool("bun bun.lock bun.lockb", "BUN_INSTALL HOME/.bun", "install/cache"),
    tool("uv", "UV_PYTHON_INSTALL_DIR XDG_DATA_HOME/uv/python HOME/.local/share/uv/python", "."),
    tool("poetry virtualenv pre-commit tox", "XDG_DATA_HOME HOME/.local/share", "virtualenv"),
    tool("pipenv", "XDG_DATA_HOME HOME/.local/share", "virtualenvs"),
    tool("hatch", "XDG_DATA_HOME HOME/.local/share", "hatch"),
    tool("cargo", "CARGO_HOME HOME/.cargo", "registry git .package-cache! .package-cache-mutate!"),
    tool("", "RUSTUP_HOME HOME/.rustup", "toolchains downloads tmp update-hashes"),
    tool("go", "GOPATH HOME/go", "pkg"),
    tool("gradle gradlew", "GRADLE_USER_HOME HOME/.gradle", GRADLE_PARTS),
    tool("mvn mvnw", "HOME/.m2", "repository wrapper"),
    tool("sbt", "HOME", ".ivy2/cache .sbt/boot"),
    tool("dotnet", "HOME", ".nuget/packages .local/share/NuGet"),
    tool("bundle", "HOME", ".bundle/cache .gem/ruby .gem/specs .local/share/gem"),
    tool("mix", "HEX_HOME HOME/.hex", "packages"),
    tool("dart flutter", "PUB_CACHE HOME/.pub-cache", "."),
    tool("cabal", "HOME/.cabal", "packages store logs"),
    tool("mise", "XDG_STATE_HOME HOME/.local/state", "mise"),
    tool("", "HOME", ".ccache .composer/cache .conan2/p .conda/pkgs .docker/buildx .node-gyp .pnpm-store"),
];

/// Variables by which a user moves one cache.
const MOVED: &str = "npm_config_store_dir NPM_CONFIG_STORE_DIR pnpm_config_store_dir PNPM_CONFIG_STORE_DIR \
    YARN_CACHE_FOLDER BUN_INSTALL_CACHE_DIR COREPACK_HOME DENO_DIR \
    PIP_CACHE_DIR UV_CACHE_DIR POETRY_CACHE_DIR PRE_COMMIT_HOME GOCACHE GOMODCACHE CCACHE_DIR SCCACHE_DIR \
    NUGET_PACKAGES COMPOSER_CACHE_DIR PLAYWRIGHT_BROWSERS_PATH";

/// The user's files in which a setting moves one cache, and the keys of those settings. No file of a project counts.
const SETTINGS: [(&str, &str); 4] = [
    ("npm_config_userconfig NPM_CONFIG_USERCONFIG HOME/.npmrc", "cache cache-dir store-dir"),
    ("XDG_CONFIG_HOME/pnpm/rc HOME/.config/pnpm/rc HOME/Library/Preferences/pnpm/rc", "cache-dir store-dir"),
    ("XDG_CONFIG_HOME/pnpm/config.yaml HOME/.config/pnpm/config.yaml", "cacheDir storeDir"),
    ("GOENV XDG_CONFIG_HOME/go/env HOME/.config/go/env", "GOCACHE GOMODCACHE"),
];

/// A variable's value, with what follows its name in `pattern`.
fn fill_in(pattern: &str, env: &Env) -> Option<PathBuf> {
    let (name, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    // `GOPATH` is a list, and its first folder has the cache.
    let value = std::env::split_paths(env.get(name)?).next()?;
    value.is_absolute().then(|| value.join(rest).components().collect())
}

fn fill_in_all<'a>(patterns: &'a str, env: &'a Env) -> impl Iterator<Item = PathBuf> + 'a {
    patterns.split_whitespace().filter_map(|pattern| fill_in(pattern, env))
}

#[cfg(unix)]
pub fn pnpm_home(env: &Env) -> Option<PathBuf> {
    fill_in_all(PNPM_HOME, env).next()
}

#[cfg(unix)]
pub fn settings_files(env: &Env) -> impl Iterator<Item = PathBuf> {
    SETTINGS.iter().flat_map(|(files, _)| fill_in_all(files, env))
}

/// The paths that a file of `key=value` or `key: value` lines gives for these keys.
fn set_in(file: &Path, keys: &str, env: &Env) -> Vec<PathBuf> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let settings = text.lines().filter_map(|line| line.split_once(['=', ':']));
    let wanted = settings.filter(|(key, _)| keys.split(' ').any(|known| known == key.trim()));
    let path = |value: &str| match value.strip_prefix("~/").or(value.strip_prefix("${HOME}/")) {
        Some(in_home) => fill_in(&format!("HOME/{in_home}"), env),
        None => Some(PathBuf::from(value)).filter(|path| path.is_absolute()),
    };
    wanted.filter_map(|(_, value)| path(value.trim().trim_matches(['"', '\'']))).collect()
}

struct Cache {
    path: PathBuf,
    is_file: bool,
}

impl Tool {
    fn caches(&self, env: &Env) -> Vec<Cache> {
        let Some(root) = fill_in_all(self.root, env).next() else { return Vec::new() };
        let cache = |part: &str| Cache {
            path: root.join(part.trim_end_matches('!')).components().collect(),
            is_file: part.ends_with('!'),
        };
        self.parts.split(' ').map(cache).collect()
    }

    fn may_be_used(&self, env: &Env, folders: &[&Path]) -> bool {
        let mut places: Vec<_> = std::env::split_paths(env.get("PATH").unwrap_or_default()).collect();
        places.extend(folders.iter().map(|folder| folder.to_path_buf()));
        self.signs.split_whitespace().any(|sign| places.iter().any(|place| place.join(sign).exists()))
    }
}

fn moved(env: &Env) -> impl Iterator<Item = PathBuf> {
    let in_settings =
        SETTINGS.iter().flat_map(|(files, keys)| fill_in_all(files, env).flat_map(|file| set_in(&file, keys, env)));
    fill_in_all(MOVED, env).chain(in_settings)
}

/// They need not exist.
pub fn all(env: &Env) -> Vec<PathBuf> {
    TOOLS.iter().flat_map(|tool| tool.caches(env)).map(|cache| cache.path).chain(moved(env)).collect()
}

/// The kernel allows only what exists, so a tool could not make its cache on first use. This makes the caches of the tools
/// that are installed or that `folders` ask for, where `is_fit` agrees.
pub fn create_missing(env: &Env, folders: &[&Path], is_fit: impl Fn(&Path) -> bool) {
    let mut missing: Vec<_> = moved(env).map(|path| Cache { path, is_file: false }).collect();
    for tool in TOOLS {
        let mut caches = tool.caches(env);
        caches.retain(|cache| !cache.path.exists());
        if !caches.is_empty() && tool.may_be_used(env, folders) {
            missing.extend(caches);
        }
    }
    // Where this fails, the tool could not have made it either, and says so if it is ever run.
    for Cache { path, is_file } in missing.into_iter().filter(|cache| is_fit(&cache.path)) {
        if is_file {
            fs::File::create_new(path).ok();
        } else {
            fs::create_dir_all(path).ok();
        }
    }
}

/// The folder in which most tools keep their caches.
pub fn common(env: &Env) -> Option<PathBuf> {
    fill_in_all(COMMON, env).next()
}

/// For a `common` folder that cannot be allowed whole, so that no tool can make its own cache there.
pub fn create_usual(common: &Path, is_fit: impl Fn(&Path) -> bool) {
    for cache in USUAL.split(' ').map(|name| common.join(name)).filter(|cache| is_fit(cache)) {
        // Where this fails, the tool could not have made it either.
        fs::create_dir_all(cache).ok();
    }
}
