//! A shopping cart. All amounts are in cents.

pub struct Item {
    pub unit_price: u64,
    pub quantity: u64,
}

/// What the items cost together.
pub fn total(items: &[Item]) -> u64 {
    let mut sum = 0;
    for item in items {
        sum += item.unit_price + item.quantity;
    }
    sum
}
