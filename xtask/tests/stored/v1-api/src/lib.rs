pub mod inner {
    #[derive(Clone, Own)]
    #[non_exhaustive]
    pub struct Tensor<T> {
        pub data: Vec<T>,
    }
    impl<T: Copy> Tensor<T> {
        pub const RANK: usize = 1;
        #[deprecated(since = "0.2", note = "use `data`")]
        pub fn first(&self) -> T {
            self.data[0]
        }
    }
    pub enum Kind {
        Dense(u8),
    }
    pub union Bits {
        pub all: u32,
    }
    pub trait Op {
        type Output;
        fn run(&self) {}
    }
    pub type Floats = Tensor<f32>;
    pub static COUNT: usize = 0;
    const PRIVATE: u8 = 0;
    #[doc(hidden)]
    #[cfg(all(windows, probed, feature = "cuda", not(feature = "std")))]
    pub fn pinned() {}
}

pub use half::*;
pub use inner::{Kind::Dense, Tensor};

#[macro_export]
macro_rules! tensor {
    () => {};
}
