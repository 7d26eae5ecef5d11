"""Where Maven and Gradle keep the product and the tests."""

# Whatever its name: a product may have a package `test` or a class `SpeedTest`.
PRODUCT = ["**/src/{main,*Main}/{java,kotlin,resources}/**"]
TESTS = ["**/src/{*Test,*Tests,*-test,it,itest,intTest,testFixtures}/{java,kotlin,groovy,resources}/**"]
