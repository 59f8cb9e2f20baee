/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A program may not turn interrupts off, and has none. */
#ifndef MU_FUZZ_IRQFLAGS_H
#define MU_FUZZ_IRQFLAGS_H

#define arch_local_save_flags()		0UL
#define arch_local_irq_save()		0UL
#define arch_local_irq_restore(flags)	((void)(flags))
#define arch_local_irq_enable()		do { } while (0)
#define arch_local_irq_disable()	do { } while (0)
#define arch_irqs_disabled_flags(flags)	((void)(flags), 0)
#define arch_irqs_disabled()		0

#endif /* MU_FUZZ_IRQFLAGS_H */
