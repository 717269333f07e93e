//! The ids of git's objects. Each kind has a type, so that a tree cannot be handed to what needs a commit.

use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;

macro_rules! git_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl Into<String>) -> $name {
                $name(id.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<OsStr> for $name {
            fn as_ref(&self) -> &OsStr {
                self.0.as_ref()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

git_id! {
    /// The whole id of a commit.
    CommitId
}

git_id! {
    /// The whole id of a tree, or git's name for the tree of a commit. Compare only ids, as `trees::tree_id` gives.
    TreeId
}
