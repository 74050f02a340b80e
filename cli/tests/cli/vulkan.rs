//! Runs a compute module on the machine's first Vulkan device, as docs/dispatches.md tells a user to.

use ash::{Device, Entry, Instance, prelude::VkResult, vk};

/// A device with one queue that computes.
pub struct Vulkan {
    /// Keeps the loader's library mapped.
    _entry: Entry,
    instance: Instance,
    device: Device,
    family: u32,
    /// A type of memory that the host can map, and need not flush.
    memory_type: u32,
}

impl Vulkan {
    pub fn open() -> VkResult<Self> {
        // SAFETY: each handle is used with the parent that made it, and `Self` keeps them all alive.
        unsafe {
            let entry = Entry::load().expect("Debian's libvulkan1 is installed");
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let instance = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&instance, None)?;
            let physical = instance.enumerate_physical_devices()?[0];

            let families = instance.get_physical_device_queue_family_properties(physical);
            let computes = |family: &vk::QueueFamilyProperties| {
                family.queue_flags.contains(vk::QueueFlags::COMPUTE)
            };
            let family = families.iter().position(computes).expect("a queue computes") as u32;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let device = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let device = instance.create_device(physical, &device, None)?;

            let shared =
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let types = instance.get_physical_device_memory_properties(physical).memory_types;
            let memory_type = types.iter().position(|ty| ty.property_flags.contains(shared));
            let memory_type = memory_type.expect("Vulkan requires such a type") as u32;
            Ok(Self { _entry: entry, instance, device, family, memory_type })
        }
    }

    /// Binds `buffers` in order, launches `count` workgroups of `main`, and reads the buffers back.
    ///
    /// # Safety
    ///
    /// `code` must be a valid module that stays inside these buffers.
    pub unsafe fn dispatch(
        &self,
        code: &[u32],
        buffers: &mut [Vec<u8>],
        count: [u32; 3],
    ) -> VkResult<()> {
        let device = &self.device;
        // SAFETY: the caller vouches for the module. Each mapping is as long as its vector, and is
        // read, like everything is destroyed, only once the device is idle.
        unsafe {
            let mut bound = Vec::new();
            for bytes in buffers.iter() {
                let size = bytes.len().max(4) as u64;
                let buffer = vk::BufferCreateInfo::default()
                    .size(size)
                    .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
                let buffer = device.create_buffer(&buffer, None)?;
                let size = device.get_buffer_memory_requirements(buffer).size;
                let memory = vk::MemoryAllocateInfo::default()
                    .allocation_size(size)
                    .memory_type_index(self.memory_type);
                let memory = device.allocate_memory(&memory, None)?;
                device.bind_buffer_memory(buffer, memory, 0)?;
                let mapping = device.map_memory(memory, 0, size, Default::default())?.cast::<u8>();
                mapping.copy_from(bytes.as_ptr(), bytes.len());
                bound.push((buffer, memory, mapping));
            }

            let storage = vk::DescriptorType::STORAGE_BUFFER;
            let binding = vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(storage)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE);
            let bindings =
                Vec::from_iter((0..bound.len() as u32).map(|number| binding.binding(number)));
            let set_layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layouts = [device.create_descriptor_set_layout(&set_layout, None)?];
            let sizes =
                [vk::DescriptorPoolSize { ty: storage, descriptor_count: bound.len() as u32 }];
            let set_pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let set_pool = device.create_descriptor_pool(&set_pool, None)?;
            let sets = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(set_pool)
                .set_layouts(&set_layouts);
            let sets = device.allocate_descriptor_sets(&sets)?;
            for (number, &(buffer, ..)) in (0..).zip(&bound) {
                let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).dst_binding(number);
                device.update_descriptor_sets(
                    &[write.descriptor_type(storage).buffer_info(&whole)],
                    &[],
                );
            }

            let module = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let layout = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
            let layout = device.create_pipeline_layout(&layout, None)?;
            let pipelines = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
            let pipelines = device.create_compute_pipelines(Default::default(), &pipelines, None);
            let pipeline = pipelines.map_err(|(_, error)| error)?[0];

            self.submit(|commands| {
                let point = vk::PipelineBindPoint::COMPUTE;
                device.cmd_bind_pipeline(commands, point, pipeline);
                device.cmd_bind_descriptor_sets(commands, point, layout, 0, &sets, &[]);
                device.cmd_dispatch(commands, count[0], count[1], count[2]);
            })?;

            for (bytes, (buffer, memory, mapping)) in buffers.iter_mut().zip(bound) {
                mapping.copy_to(bytes.as_mut_ptr(), bytes.len());
                device.destroy_buffer(buffer, None);
                device.free_memory(memory, None);
            }
            device.destroy_pipeline(pipeline, None);
            device.destroy_pipeline_layout(layout, None);
            device.destroy_shader_module(module, None);
            device.destroy_descriptor_pool(set_pool, None);
            device.destroy_descriptor_set_layout(set_layouts[0], None);
        }
        Ok(())
    }

    /// Runs the commands that `record` adds, and waits until the host can see what they wrote.
    fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        let device = &self.device;
        // SAFETY: the pool is this call's own, and is destroyed once the device is idle.
        unsafe {
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(self.family);
            let pool = device.create_command_pool(&pool, None)?;
            let commands =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&commands)?;
            device.begin_command_buffer(commands[0], &Default::default())?;
            record(commands[0]);
            let barrier = vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::SHADER_WRITE)
                .dst_access_mask(vk::AccessFlags::HOST_READ);
            let (from, to) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(
                commands[0],
                from,
                to,
                Default::default(),
                &[barrier],
                &[],
                &[],
            );
            device.end_command_buffer(commands[0])?;
            let batch = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(
                device.get_device_queue(self.family, 0),
                &[batch],
                vk::Fence::null(),
            )?;
            device.device_wait_idle()?;
            device.destroy_command_pool(pool, None);
        }
        Ok(())
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        // SAFETY: no dispatch outlives its call, so nothing uses the device any more.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
