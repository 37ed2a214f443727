<View>
  <Style>
    .lsf-sidepanels__wrapper, .lsf-toolbar { display: none }
    .lsf-sidepanels { padding: 0 !important }
    .desk { display: flex; gap: 16px; align-items: flex-start }
    .canvas { flex: 1; min-width: 0 }
    .side { width: 300px; flex: none; max-height: calc(100vh - 120px); overflow-y: auto }
    .side .lsf-htx-richtext { font-size: 14px; line-height: 1.25 }
    .note { font-weight: 600; color: #c2570a }
    .side .hint .lsf-htx-richtext { font-size: 12px; opacity: 0.75 }
  </Style>
  <View className="desk">
    <View className="canvas">
      <Image name="layout" value="$left" maxWidth="100%" maxHeight="calc(100vh - 160px)" horizontalAlignment="center" zoom="false" zoomControl="false"/>
    </View>
    <View className="canvas">
      <Image name="other" value="$right" maxWidth="100%" maxHeight="calc(100vh - 160px)" horizontalAlignment="center" zoom="false" zoomControl="false"/>
    </View>
    <View className="side">
      <View className="hint"><Text name="whose" value="$whose"/></View>
      <View className="note"><Text name="note" value="$note"/></View>
      <Choices name="verdict" toName="layout" choice="single-radio">
        <Choice value="Left is better" alias="left" hotkey="1"/>
        <Choice value="Right is better" alias="right" hotkey="2"/>
        <Choice value="Both are good" alias="both_good" hotkey="q"/>
        <Choice value="Both are bad" alias="both_bad" hotkey="w"/>
      </Choices>
      <View className="hint">
        <Text name="legend" value="$legend"/>
        <Text name="submit" value="Ctrl+Enter submits. A correction needs it too. Help is under Instructions."/>
      </View>
    </View>
  </View>
</View>
