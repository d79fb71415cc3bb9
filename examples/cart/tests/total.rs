use cart::{Item, total};

#[test]
fn every_unit_is_charged() {
    let pens = Item { unit_price: 150, quantity: 3 };
    let pads = Item { unit_price: 400, quantity: 2 };
    assert_eq!(total(&[pens, pads]), 1250);
}
