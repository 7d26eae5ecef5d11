"""Java and Kotlin, with their test libraries, Maven and Gradle."""
