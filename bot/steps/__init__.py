"""What flows are made of. A step may run twice, so each looks at the records before it acts."""
