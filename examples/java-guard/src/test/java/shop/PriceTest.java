package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class PriceTest {
    @Test
    void aDiscountRoundsDown() {
        assertEquals(899, Price.discounted(999, 10));
    }
}
