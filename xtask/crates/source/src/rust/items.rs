//! What a tree's tables hold: files, modules and items, each with a typed index.

use std::ops::Index;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::deferred::Syntax;
use super::lookup::Binding;
use super::{Comment, Tree};

macro_rules! ids {
    ($($id:ident: $table:ident of $item:ty;)*) => {$(
        #[doc = concat!("An index into a tree's ", stringify!($table), ".")]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub(super) usize);

        impl $id {
            /// Its position in the table.
            pub fn index(self) -> usize {
                self.0
            }
        }

        impl<'a> Index<$id> for Tree<'a> {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }
    )*};
}

ids! {
    FileId: files of File;
    FunctionId: functions of Function<'a>;
    TypeId: types of Type<'a>;
    ConstantId: constants of Constant<'a>;
    ImplId: impls of Impl<'a>;
}

/// A module, or a block that has items of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub(super) usize);

impl ModuleId {
    /// The crate's root module.
    pub const ROOT: Self = Self(0);
}

/// A `macro_rules!` definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct MacroId(pub(super) usize);

/// A source file.
#[derive(Debug)]
pub struct File {
    /// Where it was read from.
    pub path: PathBuf,
    /// The path from the package's folder, with `/`.
    pub name: String,
    /// Its comments that are addressed to opsheet.
    pub comments: Vec<Comment>,
    /// The sibling crate that it belongs to, unless it is the crate's own.
    pub sibling: Option<String>,
    /// The position of its first function among the deferred ones.
    pub(super) first_deferred: usize,
}

/// A line of a source file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The file.
    pub file: FileId,
    /// The line, counted from 1.
    pub line: usize,
}

#[derive(Default)]
pub(super) struct Module<'a> {
    /// Empty for the root and for a block.
    pub(super) name: String,
    pub(super) parent: Option<ModuleId>,
    pub(super) is_block: bool,
    pub(super) features: Vec<String>,
    pub(super) names: FxHashMap<String, Vec<Binding<'a>>>,
    pub(super) globs: Vec<Binding<'a>>,
    /// The attributes at the top of its file.
    pub(super) attrs: Vec<syn::Attribute>,
    pub(super) has_conditional_use: bool,
    pub(super) macros: FxHashMap<String, MacroId>,
}

/// What a name refers to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Def {
    /// A module.
    Module(ModuleId),
    /// A function or method.
    Function(FunctionId),
    /// A type or trait. As a value, a struct's constructor.
    Type(TypeId),
    /// An enum's variant, by its position.
    Variant(TypeId, usize),
    /// A constant or static.
    Constant(ConstantId),
    /// A `macro_rules!` macro.
    Macro(MacroId),
    /// Something outside the crate, by the path that leads to it.
    Foreign(Vec<String>),
}

impl Def {
    /// The function, if it is one.
    pub fn function(&self) -> Option<FunctionId> {
        if let Self::Function(id) = self { Some(*id) } else { None }
    }
}

/// What a method or associated constant belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// An `impl` block.
    Impl(ImplId),
    /// A trait that provides it.
    Trait(TypeId),
}

/// A function that has a body.
#[derive(Clone)]
pub struct Function<'a> {
    /// Its name, without a path.
    pub name: String,
    /// The module in which its names resolve.
    pub module: ModuleId,
    /// Its `impl` or trait.
    pub owner: Option<Owner>,
    /// Its attributes.
    pub attrs: &'a [syn::Attribute],
    /// Where its name is written.
    pub place: Place,
    pub(super) syntax: Syntax<'a>,
    /// The Cargo features that it needs beyond its module's.
    pub features: Vec<String>,
}

/// A type or trait.
pub struct Type<'a> {
    /// Its name, without a path.
    pub name: String,
    /// The module in which the types of its fields resolve.
    pub module: ModuleId,
    /// Its definition.
    pub kind: TypeKind<'a>,
    /// The generic parameters of a struct, an enum or an alias.
    pub generics: Option<&'a syn::Generics>,
    /// The names of an enum's variants.
    pub variants: Vec<String>,
    /// The crate's `impl` blocks for it.
    pub impls: Vec<ImplId>,
    /// The methods and constants that a trait provides.
    pub members: Vec<(String, Def)>,
    /// The members of its `impl` blocks, by name.
    pub(super) written: FxHashMap<String, Vec<(ImplId, Def)>>,
}

/// The definition of a type.
#[derive(Clone, Copy)]
pub enum TypeKind<'a> {
    /// A struct.
    Struct(&'a syn::ItemStruct),
    /// An enum.
    Enum(&'a syn::ItemEnum),
    /// A union.
    Union,
    /// A trait.
    Trait,
    /// Another name for a type.
    Alias(&'a syn::Type),
    /// A type from another crate or from generated code, known by its last name alone.
    Foreign,
}

/// A constant, or a static that can't change.
#[derive(Clone, Copy)]
pub struct Constant<'a> {
    /// Its name, without a path.
    pub name: &'a syn::Ident,
    /// The module in which its names resolve.
    pub module: ModuleId,
    /// Its `impl` or trait.
    pub owner: Option<Owner>,
    /// Its value.
    pub expr: &'a syn::Expr,
}

/// An `impl` block.
pub struct Impl<'a> {
    /// The module that holds it.
    pub module: ModuleId,
    /// Its syntax.
    pub item: &'a syn::ItemImpl,
    /// The type, unless the block is for any type.
    pub self_type: Option<TypeId>,
    /// The trait.
    pub of_trait: Option<TypeId>,
    /// Its methods and constants.
    pub members: Vec<(String, Def)>,
}

/// A macro call in item position.
#[derive(Clone)]
pub struct MacroCall<'a> {
    /// The module that holds it.
    pub module: ModuleId,
    /// Its syntax.
    pub call: &'a syn::Macro,
    /// The call whose expansion made this one.
    pub made_by: Option<&'a syn::Macro>,
    /// The Cargo features that it needs beyond its module's.
    pub features: Vec<String>,
}
