# Short everyday sentences. They come as one list, so corpus.seed draws dev and test.
name: Tatoeba German-English, OPUS v2023-04-12
credit: the contributors to Tatoeba, through OPUS (Tiedemann, 2012)
licence: CC BY 2.0 FR
public: true
languages: [de, en]
downloads:
  de-en.txt.zip:
    url: https://object.pouta.csc.fi/OPUS-Tatoeba/v2023-04-12/moses/de-en.txt.zip
sources:
  - path: "*"
