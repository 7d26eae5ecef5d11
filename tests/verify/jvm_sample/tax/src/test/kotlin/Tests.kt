package shop

import kotlin.test.*

class TaxTest {
    @Test
    fun `is a share (rounded)`() {
        assertEquals(2, Tax(20).on(11))
    }
}
