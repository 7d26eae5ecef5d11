package shop;

import org.testng.annotations.*;

public class RowsTest {
    @DataProvider
    Object[][] rows() {
        return new Object[][] {{1, new Object()}, {2, new Object()}};
    }

    @Test(dataProvider = "rows")
    public void positive(int number, Object any) {
        org.testng.Assert.assertTrue(number > 0);
    }
}
