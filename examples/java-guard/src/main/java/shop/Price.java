package shop;

final class Price {
    /** The price in cents after a discount, rounded down. */
    static long discounted(long cents, int percent) {
        return cents * (100 - percent) / 100;
    }
}
