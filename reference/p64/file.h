/* What a P64 file holds besides its tensors, and the rules that its reader and its writer share. */
#ifndef CF_REFERENCE_P64_FILE_H
#define CF_REFERENCE_P64_FILE_H

#include "reference/container.h"
#include "reference/p64/layout.h"

/* The record, field for field. From head_dim on, the spec says "reserved", and later upstream says this. */
typedef struct {
    uint32_t n_layer, n_embd, n_head, n_kv_head, vocab_size;
    float rope_freq_base, rope_scale;
    uint32_t head_dim, head_dim_swa, sliding_window, shared_kv_layers;
    float logit_softcap;
    uint32_t architecture, arch_flags;
} p64_hparams;

_Static_assert(sizeof(p64_hparams) == P64_HPARAMS_STILL_RESERVED, "the struct mirrors the record");

/* The fields of a tensor entry that cf_tensor lacks. */
typedef struct {
    uint16_t role;
    uint32_t layer; /* n_layer for globals and unknown roles */
    uint64_t source_offset, name_hash;
} p64_entry;

typedef struct {
    uint16_t version;
    uint32_t bos, eos;
    bool add_bos;
    cf_span pre_tokenizer;
    cf_span *tokens;
    size_t token_count;
    cf_span *merges; /* left, right, left, right... */
    size_t merge_count;
    uint32_t stops[Q42T_MAX_STOPS]; /* version 2 only */
    size_t stop_count;
} q42t_tokenizer;

typedef struct p64_file {
    uint16_t version, flags;
    uint32_t page_size;
    p64_hparams hparams;
    p64_entry *entries;              /* beside the container's tensors */
    const q42t_tokenizer *tokenizer; /* NULL if absent or malformed */
    bool has_extension;              /* a later upstream record, with model settings that we do not read */
} p64_file;

/* "attn_q", "token_embd"...; NULL for a role that the spec lacks. */
const char *p64_role_stem(uint16_t role);
/* A role's position in §7.3: within its layer, or among the globals. */
int p64_role_order(uint16_t role);
/* What the blob of entry `index` must be aligned to (ruling R6). */
uint64_t p64_blob_alignment(uint16_t flags, uint32_t page_size, const p64_entry *entries, size_t index);
/* The whole schedule table for these tensors, from their offsets and sizes (ruling R4). */
cf_span p64_schedule(cf_scope *scope, uint32_t n_layer, const cf_tensor *tensors, const p64_entry *entries,
                     size_t count);
/* §9's projection for one record, with the same bits on every machine (ruling R13). */
void p64_manifold_point(float point[P64_MANIFOLD_DIMENSIONS], uint32_t layer, uint32_t n_layer);

/* Reads a tokenizer section that starts at this file offset. NULL if it is unusable. */
const q42t_tokenizer *q42t_read(cf_scope *scope, cf_report *report, cf_span section, uint64_t offset);

#endif
