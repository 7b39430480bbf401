"""This package reads bibliographic exports. Each record becomes an article, with the abstract as its text."""
