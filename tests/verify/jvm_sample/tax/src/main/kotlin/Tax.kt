package shop

class Tax(val percent: Int) {
    fun on(price: Int): Int = price * percent / 100
}
