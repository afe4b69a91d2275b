use std::{rc::Rc, sync::Arc};

pub struct Shared<T>(Arc<T>);
pub struct Local(Rc<u8>, half::f16);
pub enum Kind { A, B }

#[no_mangle]
pub extern "C" fn run(value: half::f16) {}

#[macro_export]
macro_rules! tensor {
    ($($value:expr),*) => {};
}

other::make!(Made);
