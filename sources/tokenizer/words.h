/* The parts that the usual patterns for words are made of, in Oniguruma's syntax. */
#ifndef CF_SOURCES_TOKENIZER_WORDS_H
#define CF_SOURCES_TOKENIZER_WORDS_H

#define CF_GPT2_WORDS "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
#define CF_CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define CF_WORD_LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define CF_SYMBOL_RUN " ?[^\\s\\p{L}\\p{N}]+"
#define CF_SPACE_RUN "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define CF_PLAIN_WORDS(digits)                                                                               \
    CF_CONTRACTION "|" CF_WORD_LEAD "\\p{L}+|" digits "|" CF_SYMBOL_RUN "[\\r\\n]*|" CF_SPACE_RUN
#define CF_MARKED_WORDS                                                                                      \
    CF_CONTRACTION "|" CF_WORD_LEAD                                                                          \
                   "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" CF_SPACE_RUN
#define CF_CASED_WORDS(upper, lower, suffix, digits)                                                         \
    CF_WORD_LEAD upper "*" lower "+" suffix "|" CF_WORD_LEAD upper "+" lower "*" suffix "|" digits           \
                       "|" CF_SYMBOL_RUN "[\\r\\n/]*|" CF_SPACE_RUN
#define CF_UNICODE_CASED(suffix, digits)                                                                     \
    CF_CASED_WORDS("[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]", "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]", suffix, digits)

#endif
