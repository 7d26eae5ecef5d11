package shop;

public class Cart {
    private final int price;

    public Cart(int price) {
        this.price = price;
    }

    public int total(int count) {
        return price * count;
    }
}
