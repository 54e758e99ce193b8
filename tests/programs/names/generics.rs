// A generic function inlined into a method.
mod shop {
    #[inline(always)]
    fn accumulate<T: Into<u64> + Copy>(total: &mut u64, value: T) {
        for _ in 0..100_000_000u32 {
            unsafe { std::ptr::write_volatile(total, std::ptr::read_volatile(total).wrapping_add(value.into())) }
        }
    }

    pub struct Till(pub u64);

    impl Till {
        #[inline(never)]
        pub fn count(&mut self) {
            accumulate(&mut self.0, 3u8);
        }
    }
}

fn main() {
    shop::Till(0).count();
}
