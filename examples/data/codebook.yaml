labels:
  news:
    meaning: What has just happened, and what it brought about.
    examples: [The ferry sank on Monday.]
  background:
    meaning: Earlier events and circumstances that explain the news.
    examples: [It had run since 1974.]
  comment:
    meaning: An opinion, a reaction or a forecast.
    examples: [Officials expect an inquiry.]
  other: Not part of the article, such as a caption or a byline.
rules:
  - Label a quotation by what it says.
  - If two labels fit, take that of the main clause.
