"""Work under a contract: its terms, how far it is, and the files that show both."""
