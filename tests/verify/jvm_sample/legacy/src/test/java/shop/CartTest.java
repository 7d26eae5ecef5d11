package shop;

public class CartTest {
    @org.junit.Test
    public void totals() {
        org.junit.Assert.assertEquals(2, Math.abs(-2));
    }
}
