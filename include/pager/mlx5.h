/* SPDX-License-Identifier: GPL-2.0 */
/* Between the glue that is linked into mlx5_ib and the C++ in rdma_pager.ko. */
#ifndef PAGER_MLX5_H
#define PAGER_MLX5_H

#include <pager/types.h>

PAGER_BEGIN_C

struct device;
struct mlx5_core_rsc_common;
struct mlx5_ib_dev;
struct mlx5_ib_mkey;
struct mlx5_ib_mr;
struct pager_mlx5_card;
struct pager_mlx5_region;

/* The operations that a transport can fault on. */
struct pager_mlx5_operations {
	bool send;
	bool receive;
	bool write;
	bool read;
	bool atomic;
	bool srq_receive;
};

/* What the card says of itself. */
struct pager_mlx5_features {
	struct device *dma_device;
	bool paging;
	bool memory_scheme;
	bool umr_sets_entry_size;
	bool umr_extended_offset;
	bool umr_indirect;
	bool umr_wide_entry_size;	/* entries of 4 GiB and more */
	bool fixed_buffer_size;
	bool has_null_key;
	u32 null_key;
	u32 terminator_key;
	u32 max_indirection;
	u32 fixed_access;		/* access flags that UMR cannot change */
	u64 short_offset_limit;		/* the region length at which the extended offset is needed */
	u64 host_bytes;			/* the machine's memory, in which the card keeps its tables */
	struct pager_mlx5_operations rc, ud, xrc;
};

/* What the device is to advertise. */
struct pager_mlx5_caps {
	u32 general;
	u32 rc, ud, xrc;
};

/* A key and what it stands for. A length of zero is unbounded. */
struct pager_mlx5_key {
	u32 number;
	u32 domain;
	u32 access;
	u32 entry_shift;
	u64 capacity;
	u64 start;
	u64 length;
	bool indirect;
};

struct pager_mlx5_update {
	u64 first;
	u64 count;
	bool enable;
	void (*fill)(const void *context, void *entries, u64 first, u64 count);
	const void *context;
};

enum pager_mlx5_key_kind {
	PAGER_MLX5_REGION,
	PAGER_MLX5_DMABUF,
	PAGER_MLX5_INDIRECT,	/* a memory window or a DEVX key */
	PAGER_MLX5_ALIAS,	/* a leaf's key or a null key, which faults may name for their region */
};

struct pager_mlx5_held_key {
	struct mlx5_ib_mkey *handle;
	enum pager_mlx5_key_kind kind;
	u32 number;
	u32 entries;			/* indirect */
	u32 region_number;		/* alias */
	struct pager_mlx5_region *region;
	struct mlx5_ib_mr *mr;		/* this and the rest: region and dma-buf */
	u64 owner;			/* the same for all of one protection domain */
	u32 domain;			/* dma-buf */
	u64 iova;
	u64 pages;			/* dma-buf */
	bool writable;			/* dma-buf */
	bool unfinished;		/* dma-buf: its registration has yet to return */
};

struct pager_mlx5_held_queue {
	struct mlx5_core_rsc_common *handle;
	u32 domain;
	u32 receive_bytes;
	bool xrc;
	bool addressed;			/* UD and DC: a request carries an address vector */
	bool signed_receive;
};

enum pager_mlx5_ring {
	PAGER_MLX5_SEND_RING,
	PAGER_MLX5_RECEIVE_RING,
	PAGER_MLX5_SHARED_RING,
};

enum pager_mlx5_counter {
	PAGER_MLX5_FAULTS,
	PAGER_MLX5_INVALIDATIONS,
	PAGER_MLX5_PREFETCHES,
};

/* Anything but the first means that the driver has given the card up, and lasts until we are detached. */
enum pager_mlx5_health {
	PAGER_MLX5_WELL,
	PAGER_MLX5_FAILED,	/* and still running */
	PAGER_MLX5_RESETTING,
	PAGER_MLX5_DISABLED,	/* it has been reset */
	PAGER_MLX5_ABSENT,	/* it does not answer reads */
};

/* What the C++ asks of the driver. Where a call returns int, it is zero or a negative errno. */
struct pager_mlx5_driver {
	enum pager_mlx5_health (*health)(struct mlx5_ib_dev *dev);
	/* When this succeeds, the card's last DMA has arrived. */
	int (*forbid_dma)(struct mlx5_ib_dev *dev);
	void (*allow_dma)(struct mlx5_ib_dev *dev);

	int (*open_events)(struct mlx5_ib_dev *dev, u32 entries);
	int (*enable_events)(struct mlx5_ib_dev *dev);
	void (*disable_events)(struct mlx5_ib_dev *dev);
	void (*close_events)(struct mlx5_ib_dev *dev);
	const void *(*peek_event)(struct mlx5_ib_dev *dev, u32 ahead);
	void (*consume_events)(struct mlx5_ib_dev *dev, u32 count, bool arm);
	int (*resume_queue)(struct mlx5_ib_dev *dev, u32 type, u32 token, u32 queue, bool error);
	int (*resume_memory)(struct mlx5_ib_dev *dev, u64 token, bool error);

	/* Keys come disabled, with anything at all in their tables. A loan sets the capacity that it has. */
	struct mlx5_ib_mr *(*borrow_key)(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key);
	/* How many keys of the loan's size the cache has. */
	u32 (*cached_like)(struct mlx5_ib_mr *loan);
	/* The key is destroyed, unless the cache is to @keep it. */
	int (*return_key)(struct mlx5_ib_mr *loan, u32 number, bool keep);
	int (*create_key)(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key);
	int (*create_null_key)(struct mlx5_ib_dev *dev, u32 domain, u32 *number);
	int (*destroy_key)(struct mlx5_ib_dev *dev, u32 number);
	int (*update_key)(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key,
			  const struct pager_mlx5_update *update);
	int (*rebind_key)(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key);
	int (*revoke_key)(struct mlx5_ib_dev *dev, const struct pager_mlx5_key *key);
	int (*query_key)(struct mlx5_ib_dev *dev, struct pager_mlx5_key *key, void *reply, u32 bytes);

	/* Finds by index alone. Whoever destroys a key or a queue waits for those who hold it. */
	bool (*hold_key)(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_key *key);
	void (*put_key)(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *handle);
	struct mlx5_ib_mkey *(*add_alias)(struct mlx5_ib_dev *dev, u32 number, u32 region_number);
	void (*remove_alias)(struct mlx5_ib_dev *dev, struct mlx5_ib_mkey *alias);
	int (*map_dmabuf)(struct mlx5_ib_mr *mr);
	void (*count)(struct mlx5_ib_mr *mr, enum pager_mlx5_counter counter, u64 pages);

	bool (*hold_qp)(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_queue *queue);
	bool (*hold_srq)(struct mlx5_ib_dev *dev, u32 number, struct pager_mlx5_held_queue *queue);
	void (*put_queue)(struct mlx5_core_rsc_common *handle);
	int (*read_request)(struct mlx5_core_rsc_common *handle, enum pager_mlx5_ring ring, u32 index,
			    void *buffer, size_t *bytes);
};

struct pager_mlx5_registration {
	u64 address;
	u64 length;
	u64 iova;
	u32 access;
	u32 domain;
};

/* Who registers a region. */
struct pager_mlx5_caller {
	u32 user;
	u32 process;
	u64 lockable_bytes;		/* all ones if there is no limit */
};

struct pager_mlx5_registered {
	struct pager_mlx5_region *region;
	u32 number;
	bool implicit;
};

enum pager_mlx5_rereg {
	PAGER_MLX5_REREG_DONE,
	PAGER_MLX5_REREG_ANEW,		/* register what the request now says */
	PAGER_MLX5_REREG_STOCK,		/* it is not on demand, before or after */
};

/* Leaves *card null, and succeeds, if the card cannot page. */
int pager_mlx5_attach(const struct pager_mlx5_driver *driver, struct mlx5_ib_dev *dev,
		      const struct pager_mlx5_features *features, struct pager_mlx5_caps *caps,
		      struct pager_mlx5_card **card);
/* Gives back the spare keys. Comes when no region is left, while a UMR is still sure to end. */
void pager_mlx5_return_keys(struct pager_mlx5_card *card);
void pager_mlx5_detach(struct pager_mlx5_card *card);

int pager_mlx5_listen(struct pager_mlx5_card *card);
void pager_mlx5_interrupt(struct pager_mlx5_card *card);

int pager_mlx5_register(struct pager_mlx5_card *card, struct mlx5_ib_mr *mr,
			const struct pager_mlx5_registration *request,
			const struct pager_mlx5_caller *caller, struct pager_mlx5_registered *result);
/* Region is null for one that is not ours. Returns an enum pager_mlx5_rereg, or a negative errno. */
int pager_mlx5_reregister(struct pager_mlx5_region *region, u32 flags, u32 old_access,
			  struct pager_mlx5_registration *request);
/* Tells the holders of the region's key to hurry. Once they have gone, deregister. */
void pager_mlx5_begin_deregister(struct pager_mlx5_region *region);
void pager_mlx5_deregister(struct pager_mlx5_region *region);

int pager_mlx5_advise(struct pager_mlx5_card *card, u64 owner, u32 advice, u32 flags,
		      const void *segments, u32 count);

PAGER_END_C

#endif
