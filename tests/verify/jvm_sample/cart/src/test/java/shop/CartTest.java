package shop;

import static org.junit.jupiter.api.Assertions.*;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@DisplayName("A cart")
class CartTest {
    @Test
    @DisplayName("adds up")
    void totals() {
        assertEquals(30, new Cart(10).total(3));
    }

    @ParameterizedTest(name = "{0} items")
    @ValueSource(ints = {1, 2})
    void counts(int count) {
        assertEquals(count, new Cart(1).total(count));
    }

    @Test
    @Disabled
    void later() {}

    @Nested
    @DisplayName("when empty")
    class Empty {
        @Test
        void isFree() {
            assertEquals(0, new Cart(10).total(0));
        }
    }
}
