"""This package estimates the shares of labels from an archive and its checked samples, and reports them."""
