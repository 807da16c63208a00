public class SumTest {
    @org.junit.Test
    public void adds() {
        org.junit.Assert.assertEquals(3, Sum.add(1, 2));
    }

    @org.junit.Test
    public void hasATemporaryFolder() throws java.io.IOException {
        org.junit.Assert.assertTrue(java.io.File.createTempFile("sum", null).delete());
    }
}
