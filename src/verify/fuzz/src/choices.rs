use ingot_prove::Random;

/// The decisions that make a case. When they run out, each is the simplest, so fewer make a smaller case.
pub struct Choices(Box<dyn Iterator<Item = u32>>);

impl Choices {
    pub fn new(numbers: impl IntoIterator<Item = u32> + 'static) -> Choices {
        Choices(Box::new(numbers.into_iter()))
    }

    /// These never run out.
    pub fn seeded(seed: u64) -> Choices {
        let mut random = Random(seed);
        Choices::new(std::iter::repeat_with(move || random.word() as u32))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next().unwrap_or(0) as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}
